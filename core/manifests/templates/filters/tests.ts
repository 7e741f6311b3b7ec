// What may follow `is`.
import { suggestion } from "../../../spec/parse";
import { remainder } from "../python/arithmetic";
import { areEqual, comparisons } from "../python/comparisons";
import { toText } from "../python/printing";
import { callablesByName, withSignature } from "../python/signature";
import { isLower, isUpper } from "../python/text-methods";
import {
  type Callable,
  type Keywords,
  numberOf,
  type Plain,
  plain,
  Undefined,
  type Value,
} from "../python/values";

/** Nothing that is undefined passes. */
function typeTest(passes: (value: Plain) => boolean): Callable {
  return withSignature("value", (value) => !(value instanceof Undefined) && passes(plain(value)));
}

const isCollection = typeTest(
  (value) => typeof value === "string" || Array.isArray(value) || value instanceof Map,
);

const comparisonNames: Readonly<Record<string, readonly string[]>> = {
  "==": ["eq", "equalto"],
  "!=": ["ne"],
  "<": ["lt", "lessthan"],
  "<=": ["le"],
  ">": ["gt", "greaterthan"],
  ">=": ["ge"],
};

const comparisonTests = Object.entries(comparisons).flatMap(([operator, compare]) =>
  [operator, ...(comparisonNames[operator] ?? [])].map(
    (name) => [name, withSignature("value seq", compare)] as const,
  ),
);

const tests = callablesByName({
  ...Object.fromEntries(comparisonTests),
  defined: withSignature("value", (value) => !(value instanceof Undefined)),
  undefined: withSignature("value", (value) => value instanceof Undefined),
  none: typeTest((value) => value === null),
  true: typeTest((value) => value === true),
  false: typeTest((value) => value === false),
  boolean: typeTest((value) => typeof value === "boolean"),
  integer: typeTest((value) => typeof value === "bigint"),
  float: typeTest((value) => typeof value === "number"),
  number: typeTest((value) => numberOf(value) !== undefined),
  string: typeTest((value) => typeof value === "string"),
  mapping: typeTest((value) => value instanceof Map),
  callable: typeTest((value) => typeof value === "function"),
  sequence: isCollection,
  iterable: isCollection,
  lower: withSignature("value", (value) => isLower(toText(value))),
  upper: withSignature("value", (value) => isUpper(toText(value))),
  odd: withSignature("value", (value) => areEqual(remainder(value, 2n), 1n)),
  even: withSignature("value", (value) => areEqual(remainder(value, 2n), 0n)),
  divisibleby: withSignature("value num", (value, divisor) =>
    areEqual(remainder(value, divisor), 0n),
  ),
  sameas: withSignature(
    "value other",
    (value, other) => !(value instanceof Undefined) && plain(value) === plain(other),
  ),
});

/** @param args the subject first */
export function applyTest(name: string, args: readonly Value[], keywords: Keywords): boolean {
  const test = tests.get(name);
  if (test) return test(args, keywords) === true;
  throw new Error(`there is no test ${name}. ${suggestion(name, [...tests.keys()])}`.trim());
}
