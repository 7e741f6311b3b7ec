// Numbers from and to text, digit for digit as Python has them.

/** As `repr(float)`. */
export function floatToText(number: number): string {
  if (Number.isNaN(number)) return "nan";
  if (!Number.isFinite(number)) return number > 0 ? "inf" : "-inf";
  if (Object.is(number, -0)) return "-0.0";
  const size = Math.abs(number);
  if (size >= 1e16 || (size > 0 && size < 1e-4))
    return number.toExponential().replace(/(?<=e[-+])\d$/, "0$&");
  return Number.isInteger(number) ? `${number}.0` : String(number);
}

/** As `"%.2f"`. An exact tie goes to the even digit, where JavaScript would round it up. */
export function toFixed(number: number, digits: number): string {
  if (!Number.isFinite(number)) return floatToText(number);
  if (Math.abs(number) >= 1e21) return `${BigInt(number)}${(0).toFixed(digits).slice(1)}`;
  const exact = number.toFixed(100);
  const cut = exact.indexOf(".") + 1 + digits;
  const kept = exact.slice(0, cut).replace(/\.$/, "");
  return /^50*$/.test(exact.slice(cut)) && /[02468]$/.test(kept) ? kept : number.toFixed(digits);
}

/** As `round(number, digits)`. */
export function round(number: bigint | number, digits: number): bigint | number {
  if (digits >= 0) return typeof number === "bigint" ? number : Number(toFixed(number, digits));
  const unit = 10 ** -digits;
  const rounded = Number(toFixed(Number(number) / unit, 0)) * unit;
  return typeof number === "bigint" ? BigInt(rounded) : rounded;
}

/** As `float(text)`; undefined where that fails. */
export function parseFloatText(text: string): number | undefined {
  const bare = text.trim().replace(/(?<=\d)_(?=\d)/g, "");
  if (/^[-+]?inf(inity)?$/i.test(bare)) return bare.startsWith("-") ? -Infinity : Infinity;
  if (/^[-+]?nan$/i.test(bare)) return NaN;
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(bare) ? Number(bare) : undefined;
}

const prefixBases: Readonly<Record<string, number>> = { "0b": 2, "0o": 8, "0x": 16 };

/** As `int(text, base)`; undefined where that fails. With base 0, the text's prefix tells. */
export function parseIntegerText(text: string, wantedBase: number): bigint | undefined {
  const [, sign, word] = /^([-+]?)([\da-z]+(?:_[\da-z]+)*)$/.exec(text.trim().toLowerCase()) ?? [];
  if (!word) return undefined;
  const prefixBase = prefixBases[word.slice(0, 2)];
  const base = wantedBase || (prefixBase ?? 10);
  const characters = [...word.slice(prefixBase === base ? 2 : 0).replaceAll("_", "")];
  const digits = characters.map((character) => parseInt(character, base));
  if (digits.some(Number.isNaN)) return undefined;
  const size = digits.reduce((sum, digit) => sum * BigInt(base) + BigInt(digit), 0n);
  return sign === "-" ? -size : size;
}
