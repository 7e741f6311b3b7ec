import { digest } from "../objects";

/** A readable name that differs whenever the parts do, whatever text they hold. */
export function siteName(parts: readonly (string | undefined)[]): string {
  const words = parts.flatMap((part) => part?.toLowerCase().match(/[a-z0-9]+/g) ?? []);
  return [...words, digest(JSON.stringify(parts)).slice(0, 6)].join("-");
}
