import { digest } from "../objects";
import { shaped } from "../values/schemas";

/** Names a Site in the place of its network, whose id a program may not know yet. */
export const siteLabel = shaped(
  /^[a-z0-9][a-z0-9-]{0,31}$/,
  "a name of up to 32 lower-case letters, digits and hyphens",
);

/** A readable name that differs whenever the parts do, whatever text they hold. */
export function siteName(parts: readonly (string | undefined)[]): string {
  const words = parts.flatMap((part) => part?.toLowerCase().match(/[a-z0-9]+/g) ?? []);
  return [...words, digest(JSON.stringify(parts)).slice(0, 6)].join("-");
}
