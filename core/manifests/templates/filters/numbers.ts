// Jinja's filters for numbers.
import { truncate } from "../python/formatting";
import { parseFloatText, parseIntegerText, round } from "../python/numbers";
import { withSignature } from "../python/signature";
import { asInteger, asNumber, type Callable, numberOf, plain, type Value } from "../python/values";

function toInteger(given: Value, fallback: Value = 0n, base: Value = 10n): Value {
  const value = plain(given);
  const number =
    typeof value === "string"
      ? (parseIntegerText(value, asInteger(base)) ?? parseFloatText(value))
      : numberOf(value);
  return number === undefined || Number.isNaN(number) ? fallback : truncate(number);
}

function toFloat(given: Value, fallback: Value = 0): Value {
  const value = plain(given);
  const number = typeof value === "string" ? parseFloatText(value) : numberOf(value);
  return number === undefined ? fallback : Number(number);
}

function rounded(value: Value, precision: Value = 0n, method: Value = "common"): Value {
  const [number, digits] = [asNumber(value), asInteger(precision)];
  if (method === "common") return round(number, digits);
  if (method !== "ceil" && method !== "floor")
    throw new Error("its method is common, ceil or floor");
  // Adding 0 turns a negative zero into a plain one.
  return (Math[method](Number(number) * 10 ** digits) + 0) / 10 ** digits;
}

export const numberFilters: Readonly<Record<string, Callable>> = {
  int: withSignature("value default? base?", toInteger),
  float: withSignature("value default?", toFloat),
  round: withSignature("value precision? method?", rounded),
  abs: withSignature("value", (value) => {
    const number = asNumber(value);
    return number < 0 ? -number : number;
  }),
};
