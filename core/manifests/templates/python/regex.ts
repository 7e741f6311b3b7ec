// Python's re.sub on JavaScript's engine. What that cannot compile is an error.

const word = "\\p{L}\\p{N}_";
const wordEdge = `(?:(?<=[${word}])(?![${word}])|(?<![${word}])(?=[${word}]))`;
const [textStart, textEnd] = ["(?<![^])", "(?![^])"];

const insideClass: Readonly<Record<string, string>> = {
  "\\w": word,
  "\\d": "\\p{Nd}",
  "\\D": "\\P{Nd}",
};

const outsideClass: Readonly<Record<string, string>> = {
  ...insideClass,
  "\\w": `[${word}]`,
  "\\W": `[^${word}]`,
  "\\b": wordEdge,
  "\\B": `(?!${wordEdge})`,
  "\\A": textStart,
  "\\Z": textEnd,
  "(?P<": "(?<",
};

const piece = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\(\?P=\w+\)|\{\d*,?\d*\}|./gsu;

function compile(written: string, givenFlags: string): RegExp {
  const [, inlineFlags = "", source = ""] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(written) ?? [];
  const flags = givenFlags + inlineFlags;
  // JavaScript's own would count \r as a line's end.
  const byFlags: Readonly<Record<string, string>> = {
    ".": flags.includes("s") ? "[^]" : "[^\\n]",
    "^": flags.includes("m") ? "(?<![^\\n])" : textStart,
    $: flags.includes("m") ? "(?![^\\n])" : `(?=\\n?${textEnd})`,
  };
  const translated = source.replace(piece, (text) => {
    if (text.startsWith("(?P=")) return `\\k<${text.slice(4, -1)}>`;
    if (/^\{(\d+|\d*,\d*)\}$/.test(text)) return text.replace("{,", "{0,");
    if (/^[{}\]]/.test(text)) return text.replace(/[{}\]]/g, "\\$&");
    if (!text.startsWith("[")) return byFlags[text] ?? outsideClass[text] ?? literalEscape(text);
    const members = text.replace(
      /\\./gsu,
      (escape) => insideClass[escape] ?? literalEscape(escape),
    );
    return members.replace(/^(\[\^?)\]/, "$1\\]");
  });
  try {
    return new RegExp(translated, flags.includes("i") ? "giu" : "gu");
  } catch (error) {
    // The start of its message is the pattern as translated.
    throw new Error(`the pattern is not valid: ${(error as Error).message.split(": ").at(-1)}`);
  }
}

/** Python lets any punctuation be escaped, and JavaScript only what has a meaning. */
function literalEscape(text: string): string {
  return /^\\[^a-z\d]$/iu.test(text) ? `\\u{${text.codePointAt(1)?.toString(16)}}` : text;
}

const controls: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", "\\": "\\" };

function expand(replacement: string, match: RegExpExecArray): string {
  return replacement.replace(
    /\\(?:g<(\w+)>|([1-9]\d?)|(.?))/gs,
    (escape, ...parts: (string | undefined)[]) => {
      const [name, number, other = ""] = parts;
      const group = name ?? number;
      if (group === undefined) {
        if (controls[other] || /\W/.test(other)) return controls[other] ?? escape;
        throw new Error(`the replacement cannot hold ${escape}`);
      }
      const groups = (/^\d+$/.test(group) ? match : (match.groups ?? {})) as Record<
        string,
        string | undefined
      >;
      if (!Object.hasOwn(groups, group)) throw new Error(`the pattern has no group ${group}`);
      return groups[group] ?? "";
    },
  );
}

export interface Substitution {
  readonly pattern: string;
  readonly replacement: string;
  /** Of `i` and `m`. */
  readonly flags: string;
  /** The most matches to replace, or 0 for all. */
  readonly count: number;
}

export function substitute(
  text: string,
  { pattern, replacement, flags, count }: Substitution,
): string {
  let [result, copied, replaced] = ["", 0, 0];
  for (const match of text.matchAll(compile(pattern, flags))) {
    result += text.slice(copied, match.index) + expand(replacement, match);
    copied = match.index + match[0].length;
    if (++replaced === count) break;
  }
  return result + text.slice(copied);
}
