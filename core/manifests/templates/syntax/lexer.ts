// Splits a template into tokens, with kubernator's delimiters.
import { TemplateError } from "../template-error";

export interface Token {
  /** `open` and `close` are the delimiters of a block or of a value. */
  readonly type: "text" | "open" | "close" | "name" | "string" | "integer" | "float" | "operator";
  readonly text: string;
  readonly line: number;
}

/** A `-` beside a delimiter takes the white space on its side with it. */
const patterns = {
  opening: /(\{\$\{|\{%|\{#)([-+]?)/g,
  commentEnd: /-#\}\s*|#\}/g,
  rawStart: /\s*raw\s*(?:-%\}\s*|%\})/y,
  rawEnd: /\{%([-+]?)\s*endraw\s*(?:-%\}\s*|\+?%\})/g,
  blockEnd: /-%\}\s*|\+?%\}/y,
  valueEnd: /-\}\$\}\s*|\}\$\}/y,
  space: /\s+/y,
};

const words = [
  ["float", /(?<!\.)\d(?:_?\d)*(?:(?:\.\d(?:_?\d)*)?e[-+]?\d+|\.\d(?:_?\d)*)/iy],
  ["integer", /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*/iy],
  ["name", /[\p{ID_Start}_]\p{ID_Continue}*/uy],
  ["string", /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy],
  ["operator", /\*\*|\/\/|[=!<>]=|[-+*/%~()[\]{}<>=.,:|]/y],
] as const;

export function tokenize(source: string): Token[] {
  return new Lexer(source.replace(/\r\n?/g, "\n")).run();
}

class Lexer {
  private readonly tokens: Token[] = [];
  private offset = 0;
  private line = 1;

  constructor(private readonly source: string) {}

  run(): Token[] {
    for (let opening; (opening = this.find(patterns.opening));) {
      const [, delimiter = "", sign] = opening;
      this.textUpTo(opening.index, sign);
      this.skipPast(opening);
      if (delimiter === "{#") this.skipComment();
      else if (delimiter === "{%" && this.take(patterns.rawStart)) this.rawText();
      else this.tag(delimiter);
    }
    this.textUpTo(this.source.length);
    return this.tokens;
  }

  private skipComment(): void {
    const advice = "Put a shell's ${#name} inside {% raw %}";
    this.skipPast(this.find(patterns.commentEnd) ?? this.fail(`{# has no #}. ${advice}`));
  }

  private rawText(): void {
    const end = this.find(patterns.rawEnd) ?? this.fail("raw has no endraw");
    this.textUpTo(end.index, end[1]);
    this.skipPast(end);
  }

  private tag(opening: string): void {
    const [closing, end] =
      opening === "{%" ? ["%}", patterns.blockEnd] : ["}$}", patterns.valueEnd];
    const firstLine = this.line;
    this.tokens.push({ type: "open", text: opening, line: firstLine });
    let openBraces = 0;
    for (;;) {
      this.take(patterns.space);
      const { line } = this;
      if (openBraces === 0 && this.take(end))
        return void this.tokens.push({ type: "close", text: closing, line });
      const word = this.word();
      if (!word || (word.text === "}" && openBraces === 0)) {
        const found = word?.text ?? this.source[this.offset];
        const rest = found === undefined ? "" : `, or ${found} cannot stand in it`;
        throw new TemplateError(`${opening} has no ${closing}${rest}`, firstLine);
      }
      if (word.text === "{") openBraces++;
      if (word.text === "}") openBraces--;
      this.tokens.push(word);
    }
  }

  private word(): Token | undefined {
    const { line } = this;
    for (const [type, pattern] of words) {
      const text = this.take(pattern);
      if (text) return { type, text, line };
    }
    return undefined;
  }

  private textUpTo(end: number, sign?: string): void {
    const whole = this.source.slice(this.offset, end);
    const text = sign === "-" ? whole.trimEnd() : whole;
    if (text) this.tokens.push({ type: "text", text, line: this.line });
    this.moveTo(end);
  }

  private find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.offset;
    return pattern.exec(this.source);
  }

  private take(pattern: RegExp): string | undefined {
    const match = this.find(pattern);
    if (match) this.skipPast(match);
    return match?.[0];
  }

  private skipPast(match: RegExpExecArray): void {
    this.moveTo(match.index + match[0].length);
  }

  private moveTo(end: number): void {
    for (; this.offset < end; this.offset++) if (this.source[this.offset] === "\n") this.line++;
  }

  private fail(message: string): never {
    throw new TemplateError(message, this.line);
  }
}

const escapes: Readonly<Record<string, string>> = {
  ...{ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" },
  ...{ "\n": "", "\\": "\\", "'": "'", '"': '"' },
};

/** What a string token stands for. As in Python, an unknown escape keeps its backslash. */
export function unquote({ text }: Token): string {
  const escape = /\\(?:(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|([0-7]{1,3})|(.))/gs;
  return text.slice(1, -1).replace(escape, (whole, hex?: string, octal?: string, other = "") => {
    if (hex) return String.fromCodePoint(parseInt(hex.slice(1), 16));
    return octal ? String.fromCodePoint(parseInt(octal, 8)) : (escapes[other as string] ?? whole);
  });
}
