import type { Cloud } from "./cloud";

/** Every cloud that makes machines, by its name in the spec. */
export const clouds = {};

export type CloudName = keyof typeof clouds;

export function cloudNamed(name: string): Cloud {
  return (clouds as Record<string, unknown>)[name] as Cloud;
}
