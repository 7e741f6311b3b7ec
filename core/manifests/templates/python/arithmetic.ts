// Python's binary operators, and Jinja's `~`.
import { checkListLength, checkTextLength } from "../meter";
import { formatPercent } from "./formatting";
import { toText } from "./printing";
import {
  asInteger,
  asNumber,
  isTuple,
  numberOf,
  textOf,
  tuple,
  typeName,
  type Value,
} from "./values";

type Operator = (a: Value, b: Value) => Value;

/** Python prints no larger whole number either. */
const integerLimit = 10n ** 4300n;

function numeric(
  onIntegers: (a: bigint, b: bigint) => bigint | number,
  onFloats: (a: number, b: number) => number,
): Operator {
  return (left, right) => {
    const [a, b] = [asNumber(left), asNumber(right)];
    const areIntegers = typeof a === "bigint" && typeof b === "bigint";
    const result = areIntegers ? onIntegers(a, b) : onFloats(Number(a), Number(b));
    if (result < integerLimit && result > -integerLimit) return result;
    throw new Error("the result is too large, or no real number");
  };
}

function division(...ways: Parameters<typeof numeric>): Operator {
  return (a, b) => {
    if (Number(asNumber(b)) === 0) throw new Error("division by zero");
    return numeric(...ways)(a, b);
  };
}

/** The remainder has the divisor's sign. */
function integerRemainder(a: bigint, b: bigint): bigint {
  return ((a % b) + b) % b;
}

function floatRemainder(a: number, b: number): number {
  const remainder = a % b;
  if (remainder === 0) return 0 * Math.sign(b);
  return remainder < 0 === b < 0 ? remainder : remainder + b;
}

/** For other exponents, JavaScript's last digit is not always Python's. */
function floatPower(base: number, exponent: number): number {
  if (exponent === 0.5) return Math.sqrt(base);
  if (Number.isInteger(exponent)) return base ** exponent;
  throw new Error("an exponent must be a whole number or 0.5");
}

function integerPower(base: bigint, exponent: bigint): bigint | number {
  if (exponent < 0) return Number(base) ** Number(exponent);
  const digits = Math.log10(Math.abs(Number(base))) * Number(exponent);
  return digits > 4300 ? Infinity : base ** exponent;
}

const sum = numeric(
  (a, b) => a + b,
  (a, b) => a + b,
);

const product = numeric(
  (a, b) => a * b,
  (a, b) => a * b,
);

export const remainder = division(integerRemainder, floatRemainder);

export function add(a: Value, b: Value): Value {
  if (numberOf(a) !== undefined && numberOf(b) !== undefined) return sum(a, b);
  const [left, right] = [textOf(a), textOf(b)];
  if (left !== undefined && right !== undefined) return left + right;
  if (!Array.isArray(a) || !Array.isArray(b) || isTuple(a) !== isTuple(b))
    throw new Error(`cannot add ${typeName(b)} to ${typeName(a)}; ~ joins anything as text`);
  checkListLength(a.length + b.length);
  return isTuple(a) ? tuple([...a, ...b]) : [...a, ...b];
}

function multiply(a: Value, b: Value): Value {
  const [sequence, times] = numberOf(a) === undefined ? [a, b] : [b, a];
  if (typeof sequence !== "string" && !Array.isArray(sequence)) return product(a, b);
  const count = Math.max(0, asInteger(times));
  if (typeof sequence === "string") {
    checkTextLength(sequence.length * count);
    return sequence.repeat(count);
  }
  const length = checkListLength(sequence.length * count);
  const items = Array.from({ length }, (_, index) => sequence[index % sequence.length] as Value);
  return isTuple(sequence) ? tuple(items) : items;
}

export const operators: Readonly<Record<string, Operator>> = {
  "~": (a, b) => toText(a) + toText(b),
  "+": add,
  "-": numeric(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  "*": multiply,
  "/": division(
    (a, b) => Number(a) / Number(b),
    (a, b) => a / b,
  ),
  "//": division(
    (a, b) => (a - integerRemainder(a, b)) / b,
    (a, b) => Math.round((a - floatRemainder(a, b)) / b) || 0 * (a / b),
  ),
  "%": (a, b) => (typeof a === "string" ? formatPercent(a, b) : remainder(a, b)),
  "**": numeric(integerPower, floatPower),
};
