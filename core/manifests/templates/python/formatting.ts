// Python's two ways to fill in a text: `%` and `str.format`.
import { checkTextLength } from "../meter";
import { getItem } from "./members";
import { toFixed } from "./numbers";
import { repr, toText } from "./printing";
import {
  asDict,
  asNumber,
  isTuple,
  type Keywords,
  mismatch,
  numberOf,
  textOf,
  type Value,
} from "./values";

/** One field's layout, in the words of `str.format`. */
interface Layout {
  readonly fill: string;
  /** `<`, `>`, `^`, or `=` for between the sign and the digits. */
  readonly align: string;
  /** What stands before a number that is not negative. */
  readonly sign: string;
  readonly width: string | undefined;
  readonly grouping?: string | undefined;
  readonly precision: string | undefined;
  readonly type: string;
}

const percentField = /%(?:\(([^)]*)\))?([-+ 0]*)(\d+)?(?:\.(\d+))?(.?)/gs;

export function formatPercent(pattern: string, operand: Value): string {
  const unused = isTuple(operand) ? [...(operand as Value[])] : [operand];
  const filled = pattern.replace(percentField, (...match: (string | undefined)[]) => {
    const [field, key, flags = "", width, precision, type = ""] = match;
    if (field === "%%") return "%";
    const value = key === undefined ? unused.shift() : getItem(asDict(operand), key);
    if (value === undefined) throw new Error(`% has no value for ${field}`);
    const isText = type === "s" || type === "r";
    const isZeroFilled = flags.includes("0") && !flags.includes("-") && !isText;
    const layout = {
      fill: isZeroFilled ? "0" : " ",
      align: flags.includes("-") ? "<" : isZeroFilled ? "=" : ">",
      sign: flags.includes("+") ? "+" : flags.includes(" ") ? " " : "",
      width,
      precision,
    };
    if (isText) return layOutText(type === "s" ? toText(value) : repr(value), layout);
    if (!/^[dioxXf]$/.test(type)) throw new Error(`the format ${field} is not supported`);
    if (type !== "d" && type !== "i") return layOutNumber(asNumber(value), { ...layout, type });
    return layOutNumber(truncate(asNumber(value)), { ...layout, type: "d" });
  });
  if (unused.length > 0 && !(operand instanceof Map))
    throw new Error("% has more values than the text has fields");
  return filled;
}

export function truncate(number: bigint | number): bigint {
  return typeof number === "bigint" ? number : BigInt(Math.trunc(number));
}

const braceField = /\{\{|\}\}|\{(\w*)(?:!([rs]))?(?::([^{}]*))?\}|[{}]/g;
const fieldLayout = /^(?:(.)?([<>^=]))?([-+ ])?(0)?(\d+)?([,_])?(?:\.(\d+))?([sdboxXf%])?$/su;

export function formatBraces(pattern: string, args: readonly Value[], keywords: Keywords): string {
  let position = 0;
  return pattern.replace(
    braceField,
    (field, name?: string, conversion?: string, layout?: string) => {
      if (field === "{{" || field === "}}") return field.slice(1);
      if (name === undefined) throw new Error(`format cannot read the field at a ${field}`);
      const value = /^\d*$/.test(name)
        ? args[name ? Number(name) : position++]
        : keywords.get(name);
      if (value === undefined) throw new Error(`format has no value for ${field}`);
      const converted = conversion ? (conversion === "r" ? repr : toText)(value) : value;
      return layout ? formatField(converted, layout) : toText(converted);
    },
  );
}

function formatField(value: Value, written: string): string {
  const match = fieldLayout.exec(written);
  if (!match) throw new Error(`the format :${written} is not supported`);
  const [, fill, align, sign = "", zero, width, grouping, precision, type = ""] = match;
  const layout = { fill: fill ?? zero ?? " ", sign: sign.replace("-", ""), width, precision };
  const text = textOf(value);
  if (text !== undefined && (type === "" || type === "s"))
    return layOutText(text, { ...layout, align: align ?? "<" });
  const number = numberOf(value);
  if (number === undefined || type === "s") throw mismatch(`a value that fits :${written}`, value);
  return layOutNumber(number, { ...layout, align: align ?? (zero ? "=" : ">"), grouping, type });
}

function layOutText(text: string, layout: Omit<Layout, "type">): string {
  return padded("", [...text].slice(0, Number(layout.precision ?? Infinity)).join(""), layout);
}

function layOutNumber(number: bigint | number, layout: Layout): string {
  const { grouping, align } = layout;
  if (grouping && (align === "=" || /[boxX]/.test(layout.type)))
    throw new Error(`a format with ${grouping} takes neither zeros nor another base`);
  const digits = digitsOf(number < 0 ? -number : number, layout);
  const grouped = digits.replace(/^\d+/, (whole) =>
    whole.replace(/\B(?=(\d{3})+$)/g, grouping ?? ""),
  );
  return padded(number < 0 ? "-" : layout.sign, grouped, layout);
}

const bases: Readonly<Record<string, number>> = { b: 2, o: 8, d: 10, x: 16, X: 16 };

function digitsOf(size: bigint | number, { type, precision }: Layout): string {
  if (type === "f") return toFixed(Number(size), Number(precision ?? 6));
  if (type === "%") return `${toFixed(Number(size) * 100, Number(precision ?? 6))}%`;
  if (precision !== undefined) throw new Error("a precision needs the format f");
  if (type === "") return toText(size);
  if (typeof size !== "bigint") throw mismatch("a whole number", size);
  const digits = size.toString(bases[type]);
  return type === "X" ? digits.toUpperCase() : digits;
}

function padded(sign: string, body: string, { fill, align, width }: Omit<Layout, "type">): string {
  const room = Math.max(0, checkTextLength(Number(width ?? 0)) - [...sign, ...body].length);
  if (align === "=") return sign + fill.repeat(room) + body;
  const before = align === "<" ? 0 : align === "^" ? Math.floor(room / 2) : room;
  return fill.repeat(before) + sign + body + fill.repeat(room - before);
}
