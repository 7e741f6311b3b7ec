// What takes the place of a value that is not known yet, so that the rest can be checked and previewed.
import * as pulumi from "@pulumi/pulumi";
import { unknownText } from "../sdk-internals";

/** Every stand-in that may hold any text holds this. */
export const standInText = "unknown-in-preview";

/** An output that was made from a stand-in is unknown, so that nothing relies on it. */
export function withoutStandIns<T>(output: pulumi.Output<T>): pulumi.Output<T> {
  if (!pulumi.runtime.isDryRun()) return output;
  return output.apply((value) =>
    JSON.stringify(value ?? null).includes(standInText) ? (unknownText as T) : value,
  );
}

/** Whether a cloud's setting, or an item of it, is one that this preview does not know. */
export function isUnknown(setting: unknown): boolean {
  return pulumi.containsUnknowns(setting);
}
