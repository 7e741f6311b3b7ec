// Runs one template, within the limits.
import { isDeepStrictEqual } from "node:util";
import { Environment, Template } from "nunjucks";
import { messageOf } from "../../errors";
import { isJsonObject, type JsonObject } from "../../objects";
import { inMebibytes } from "../../text-file";
import { limits } from "../limits";
import { type Code, compileTemplate } from "./compile";
import { defaultFilter, type Filter, filters, tests } from "./filters";
import { defined, isTrue, member, Missing, toList, toText } from "./python";

class TemplateError extends Error {
  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

/** Nunjucks' own, which behave as Jinja's do. */
const keptFilters = `abs batch capitalize center dictsort first float indent int last length lower
  reject replace reverse round select slice sort sum title trim truncate upper urlencode`.split(
  /\s+/,
);

export function renderTemplate(source: string, variables: JsonObject): string {
  const meter = new Meter();
  try {
    const code = withLookups(compileTemplate(source), variables, meter);
    const template = new Template({ type: "code", obj: code } as never, environment(meter));
    return template.render();
  } catch (error) {
    const { lineno = meter.line } = meter.line ? {} : (error as { lineno?: number });
    // Nunjucks puts the path, a place that is often wrong, and the error's class before the message.
    const message = messageOf(error).replace(/^\(unknown path\).*\n\s*(\w*Error: )?/, "");
    throw new TemplateError(message, lineno || source.trimEnd().split("\n").length);
  }
}

/** Follows the line that is being run, and ends a template that runs away. */
class Meter {
  line = 0;
  private steps = 0;
  private printed = 0;

  step(count = 1): void {
    if ((this.steps += count) > limits.templateSteps)
      throw new Error(`the template takes over ${limits.templateSteps} steps`);
  }

  sized<T extends string | unknown[]>(value: T, before = 0): T {
    if (Array.isArray(value)) this.step(value.length);
    else if (before + value.length > limits.bytes)
      throw new Error(`the template makes over ${inMebibytes(limits.bytes)} of text`);
    return value;
  }

  print(text: string): string {
    this.printed += this.sized(text, this.printed).length;
    return text;
  }
}

function environment(meter: Meter): Environment {
  const env = new Environment([], { autoescape: false });
  const kept = keptFilters.map((name) => [name, env.getFilter(name) as Filter] as const);
  const operations = Object.entries(operationsWith(meter)).map(
    ([name, operation]) => [`$${name}`, operation] as const,
  );
  const all = [...kept, ...Object.entries(filters), ...operations].map(
    ([name, filter]): [string, Filter] => [
      name,
      function (this: unknown, ...args: [never, ...never[]]): unknown {
        const result: unknown = filter.apply(this, args.map(defined) as typeof args);
        // Nunjucks wraps what a macro gives, for an escaping that is switched off here.
        return result instanceof String ? String(result) : result;
      },
    ],
  );
  return Object.assign(env, {
    filters: { ...Object.fromEntries(all), default: defaultFilter, d: defaultFilter },
    tests: { ...(env as { tests?: object }).tests, ...tests },
  });
}

/** What the rewritten syntax tree calls. */
function operationsWith(meter: Meter): Record<string, Filter> {
  const concat = (a: unknown, b: unknown): string => meter.sized(toText(a) + toText(b));
  return {
    at: (line: number) => meter.step(Math.sign((meter.line = line))),
    print: (value: unknown) => meter.print(toText(value)),
    truth: isTrue,
    items: (value: unknown) => meter.sized(toList(value)),
    equal: (a: unknown, b: unknown) => isDeepStrictEqual(a, b),
    concat,
    add: (a: unknown, b: unknown) => {
      if (typeof a === "number" && typeof b === "number") return a + b;
      if (typeof a === "string" && typeof b === "string") return concat(a, b);
      if (Array.isArray(a) && Array.isArray(b)) return meter.sized(a.concat(b) as unknown[]);
      throw new Error("+ takes two numbers, texts or lists; ~ joins anything as text");
    },
    contains: (holder: unknown, item: unknown) =>
      typeof holder === "string"
        ? holder.includes(toText(item))
        : toList(holder).some((it) => isDeepStrictEqual(it, item)),
    append: (list: unknown[], item: unknown) => list.push(item),
    assign: (holder: JsonObject, key: string, value: unknown) => (holder[key] = value),
  };
}

interface Scopes {
  readonly context: { getVariables(): JsonObject };
  readonly frame: { lookup(name: string): unknown };
}

function withLookups(code: Code, variables: JsonObject, meter: Meter): Code {
  const toMap = ({ __keywords, ...fields }: JsonObject = {}): JsonObject => fields;
  const globals: JsonObject = {
    True: true,
    False: false,
    None: null,
    dict: toMap,
    namespace: toMap,
    range: (...args: number[]) => {
      const [start = 0, stop = 0, step = 1] = args.length > 1 ? args : [0, ...args];
      const length = Math.max(0, Math.ceil((stop - start) / step));
      meter.step(length);
      return Array.from({ length }, (_, index) => start + index * step);
    },
  };
  // The names by which maps were reached, so that an error can say `values.db.port`.
  const names = new WeakMap<object, string>();
  const reached = (value: unknown, name: string): unknown => {
    if (isJsonObject(value)) names.set(value, name);
    return value;
  };
  const lookups = {
    contextOrFrameLookup(
      context: Scopes["context"],
      frame: Scopes["frame"],
      name: string,
    ): unknown {
      const local = frame.lookup(name);
      if (local !== undefined) return local;
      const scope = [context.getVariables(), variables, globals].find((it) =>
        Object.hasOwn(it, name),
      );
      return scope ? reached(scope[name], name) : new Missing(name);
    },
    memberLookup(holder: unknown, key: string | number): unknown {
      const value = member(holder, defined(key));
      const name = [
        ...(isJsonObject(holder) && names.has(holder) ? [names.get(holder)] : []),
        key,
      ].join(".");
      return value instanceof Missing && value !== holder
        ? new Missing(name)
        : reached(value, name);
    },
    callWrap(callee: unknown, name: string, context: unknown, args: unknown[]): unknown {
      if (typeof defined(callee) !== "function") throw new Error(`${name} cannot be called`);
      const result = Reflect.apply(callee as Filter, context, args) as unknown;
      return result instanceof String ? String(result) : result;
    },
  };
  return {
    ...code,
    root: (env, context, frame, runtime, done) =>
      code.root(env, context, frame, { ...runtime, ...lookups }, done),
  };
}
