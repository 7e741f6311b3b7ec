// All that the components and the program use of Pulumi's SDK beyond its public types. The SDK's
// version is pinned, and this file's test fails when one of these moves.
import type { Session } from "node:inspector";
import * as pulumi from "@pulumi/pulumi";
import * as v8Hooks from "@pulumi/pulumi/runtime/closure/v8Hooks";

interface Sdk {
  readonly unknown: string;
  readonly runtime: { isConfigSecret(key: string): boolean };
}

interface V8Hooks {
  getSessionAsync(): Promise<Session>;
}

const sdk = pulumi as unknown as Sdk;

/** What the SDK itself passes for a value that a preview does not know. */
export const unknownText = sdk.unknown;

/** @param key with its project, as `project:key` */
export function isConfigSecret(key: string): boolean {
  return sdk.runtime.isConfigSecret(key);
}

/** As `apply`, but also in a preview that does not know the value: see `pulumi.containsUnknowns`. */
export function applyEvenIfUnknown(
  output: pulumi.Output<unknown>,
  use: (value: unknown) => void,
): void {
  const internal = output as { apply(callback: typeof use, runWithUnknowns: true): unknown };
  internal.apply(use, true);
}

/**
 * The SDK notes where each promise and resource was made, by the stack of an Error without a
 * message. That is slow, and the state would hold those stacks too. This empties them, in the
 * whole process, so only k3span's own program calls it.
 */
export function omitCreationStacks(): void {
  Error.prepareStackTrace = (error, frames): string =>
    [error, ...(error.message ? frames : [])].map(String).join("\n    at ");
}

/**
 * The SDK keeps V8's debugger on, to serialize closures. Under Node 20 that walks every path from
 * a rejected promise, which after one failed machine can take all memory. No closure can be
 * serialized afterwards, so only k3span's own program calls this.
 */
export async function stopDebugger(): Promise<void> {
  const session = await (v8Hooks as unknown as V8Hooks).getSessionAsync();
  session.post("Debugger.disable");
}

/**
 * Options under which a resource ignores what `paths` holds once its dependencies have resolved.
 * `ignoreChanges` takes no promise, but the SDK reads the list only then. A provider's class copies
 * the list at once, so a transformation hands it over.
 */
export function ignoringChangesLater(paths: string[]): pulumi.ResourceOptions {
  return {
    transformations: [({ props, opts }) => ({ props, opts: { ...opts, ignoreChanges: paths } })],
  };
}
