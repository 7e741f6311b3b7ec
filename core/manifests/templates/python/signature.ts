import type { Callable, Value } from "./values";

/**
 * A function that takes its arguments by position or by keyword, as in Python.
 * @param parameters their names, such as "old new count?". An optional one is left to `body`'s default.
 */
export function withSignature(parameters: string, body: (...args: Value[]) => Value): Callable {
  const declared = parameters.split(" ").filter(Boolean);
  const names = declared.map((name) => name.replace("?", ""));
  return (args, keywords) => {
    if (args.length > names.length) throw new Error("there are too many arguments");
    for (const keyword of keywords.keys()) {
      if (!names.includes(keyword)) throw new Error(`there is no parameter ${keyword}`);
      if (names.indexOf(keyword) < args.length) throw new Error(`${keyword} is given twice`);
    }
    const bound = names.map((name, index) =>
      index < args.length ? args[index] : keywords.get(name),
    );
    const missing = declared.find(
      (name, index) => !name.endsWith("?") && bound[index] === undefined,
    );
    if (missing) throw new Error(`the argument ${missing} is missing`);
    return body(...(bound as Value[]));
  };
}

export function callablesByName(
  table: Readonly<Record<string, Callable>>,
): ReadonlyMap<string, Callable> {
  return new Map(Object.entries(table));
}
