// Outputs as plain values.
import * as pulumi from "@pulumi/pulumi";
import { asSecrets } from "../core/values/secrets";
import { isJsonObject } from "../core/objects";
import { applyEvenIfUnknown, unknownText } from "./sdk-internals";

/** It never resolves in a preview that does not know the value. */
export function promiseOf<T>(input: pulumi.Input<T>): Promise<pulumi.Unwrap<T>> {
  return new Promise((resolve) => void pulumi.output(input).apply(resolve));
}

/** `apply` is skipped when a preview does not know a value, and what it declares would seem deleted. */
export function valueIfKnown<T>(input: pulumi.Input<T>): Promise<T | undefined> {
  return new Promise((resolve) => {
    applyEvenIfUnknown(pulumi.output(input), (value) =>
      resolve(pulumi.containsUnknowns(value) ? undefined : (value as T)),
    );
  });
}

/** A secret with the same value. A resource that takes it waits as long, but stores no dependency for it. */
export function secretWithoutDependencies<T>(input: pulumi.Input<T>): pulumi.Output<T> {
  return pulumi.secret(
    valueIfKnown(input).then((value) => value ?? unknownText),
  ) as pulumi.Output<T>;
}

/** `output`, or in a preview that does not know it, what it is expected to be. */
export function orExpected<T>(
  resource: pulumi.Resource,
  output: pulumi.Output<T>,
  expected: () => T | undefined | Promise<T | undefined>,
): pulumi.Output<T> {
  if (!pulumi.runtime.isDryRun()) return output;
  return resource.urn.apply(async () => {
    const value = (await valueIfKnown(output)) ?? (await expected());
    return value ?? output;
  }) as pulumi.Output<T>;
}

/** A copy with each Output's value in its place, marked if it is a secret. */
export async function withPlainValues(value: unknown): Promise<unknown> {
  if (pulumi.Output.isInstance(value)) {
    const known = (await valueIfKnown(value)) ?? "unknown-in-preview";
    return (await pulumi.isSecret(value)) ? asSecrets(known) : known;
  }
  if (Array.isArray(value)) return Promise.all(value.map(withPlainValues));
  if (!isJsonObject(value) || value instanceof Promise) return value;
  const entries = Object.entries(value).map(async ([key, item]) => [
    key,
    await withPlainValues(item),
  ]);
  return Object.fromEntries(await Promise.all(entries)) as unknown;
}
