// A user's own JavaScript, run on the objects.
import { createRequire } from "node:module";
import { types } from "node:util";
import { z } from "zod";
import { messageOf } from "../errors";
import type { Findings } from "./findings";
import type { KubeObject, SourcedObject } from "./object";
import type { RenderContext } from "./read";

/** Changes the object in place, or returns another. `null` drops it. */
export type Transformer = (object: KubeObject, context: RenderContext) => KubeObject | null | void;

/** With its object, a failure is reported at that object's file and line. */
export type Failure = string | { readonly object: KubeObject; readonly message: string };

/** Sees the final objects of all folders, and returns or yields its failures. */
export type Validator = (
  objects: readonly KubeObject[],
  context: RenderContext,
) => Iterable<Failure> | void;

/** What the module that `hooks` names exports. Its functions are synchronous, and may be run twice. */
export interface Hooks {
  readonly transformers?: readonly Transformer[];
  readonly validators?: readonly Validator[];
}

const functions = z.array(z.custom((it) => typeof it === "function")).optional();
const hooksSchema = z
  .object({ transformers: functions, validators: functions })
  .refine(({ transformers, validators }) => transformers ?? validators);

export function loadHooks(file: string): Hooks {
  const load = createRequire(file);
  // A caller that lives long must see the file as it is now.
  delete load.cache[load.resolve(file)];
  const loaded = load(file) as { default?: unknown };
  const { data } = hooksSchema.safeParse(loaded.default ?? loaded);
  if (data) return data as Hooks;
  throw new Error("must export transformers or validators, each a list of functions");
}

function called<T>(role: string, hook: { name: string }, call: () => T): T {
  try {
    const result = call();
    if (!types.isPromise(result)) return result;
    result.catch(() => undefined);
    throw new Error("it must not be async");
  } catch (error) {
    throw new Error(`the ${`${role} ${hook.name}`.trim()} failed: ${messageOf(error)}`);
  }
}

export function transform(
  objects: readonly SourcedObject[],
  { transformers = [] }: Hooks,
  context: RenderContext,
  findings: Findings,
): readonly SourcedObject[] {
  return transformers.reduce(
    (current, hook) =>
      current.flatMap(({ object, source, file }) => {
        const result = findings.attempt(source, () => {
          const given = called("transformer", hook, () => hook(object, context));
          // Through JSON, as it will reach the cluster.
          return JSON.parse(
            JSON.stringify(given === undefined ? object : given),
          ) as KubeObject | null;
        });
        return result ? [{ object: result, source, file }] : [];
      }),
    objects,
  );
}

export function validate(
  objects: readonly SourcedObject[],
  file: string,
  { validators = [] }: Hooks,
  context: RenderContext,
  findings: Findings,
): void {
  for (const hook of validators) {
    const sources = new Map(objects.map((it) => [structuredClone(it.object), it.source]));
    void findings.attempt(file, () =>
      called("validator", hook, () => {
        const result = hook([...sources.keys()], context);
        if (types.isPromise(result)) return result;
        for (const failure of typeof result === "string" ? [result] : (result ?? [])) {
          if (typeof failure === "string") findings.add(file, failure);
          else findings.add(sources.get(failure.object) ?? file, failure.message);
        }
        return undefined;
      }),
    );
  }
}
