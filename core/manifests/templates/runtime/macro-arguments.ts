import { type Keywords, tuple, Undefined, type Value } from "../python/values";
import type { Expression, Macro } from "../syntax/tree";
import type { Scope } from "./scope";

/** Sets a macro's parameters in the scope of one call. One that gets no value is undefined. */
export function bindArguments(
  { name: macroName, parameters, takesVarargs, takesKwargs }: Macro,
  { args, keywords }: { args: readonly Value[]; keywords: Keywords },
  scope: Scope,
  evaluate: (fallback: Expression) => Value,
): void {
  const unused = new Map(keywords);
  const takeKeyword = (name: string): Value | undefined => {
    const value = unused.get(name);
    unused.delete(name);
    return value;
  };
  scope.assign("caller", takeKeyword("caller") ?? new Undefined("caller"));
  for (const [index, { name, fallback }] of parameters.entries()) {
    const given = index < args.length ? args[index] : takeKeyword(name);
    if (given !== undefined) scope.assign(name, given);
    else scope.assign(name, fallback ? evaluate(fallback) : new Undefined(name));
  }

  const [surplus] = unused.keys();
  if (takesKwargs) scope.assign("kwargs", unused);
  else if (surplus) throw new Error(`the macro ${macroName} takes no further argument ${surplus}`);
  if (takesVarargs) scope.assign("varargs", tuple(args.slice(parameters.length)));
  else if (args.length > parameters.length)
    throw new Error(`the macro ${macroName} has too many arguments`);
}
