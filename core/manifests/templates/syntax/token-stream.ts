import { TemplateError } from "../template-error";
import type { Token } from "./lexer";

/** A parser's place among the tokens. */
export class TokenStream {
  position = 0;

  constructor(private readonly tokens: readonly Token[]) {}

  get line(): number {
    return (this.peek() ?? this.tokens.at(-1))?.line ?? 1;
  }

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.position + ahead];
  }

  next(): Token {
    const token = this.peek() ?? this.fail("the template ends too soon");
    this.position++;
    return token;
  }

  /** Whether these names, operators or delimiters come next. */
  isAt(...texts: string[]): boolean {
    return texts.every((text, ahead) => {
      const token = this.peek(ahead);
      return token?.text === text && token.type !== "text";
    });
  }

  /** Moves past these, if they come next. */
  skip(...texts: string[]): boolean {
    const isThere = this.isAt(...texts);
    if (isThere) this.position += texts.length;
    return isThere;
  }

  /** Moves past whichever of these comes next, and gives it. */
  skipOneOf(choices: readonly string[]): string | undefined {
    return choices.find((choice) => this.skip(...choice.split(" ")));
  }

  expect(text: string): void {
    if (!this.skip(text)) this.failExpecting(text);
  }

  name(): string {
    return this.peek()?.type === "name" ? this.next().text : this.failExpecting("a name");
  }

  /** What `parseItem` gives, up to and past `closing`. A comma may follow the last item. */
  commaSeparated<T>(closing: string, parseItem: () => T): T[] {
    const items: T[] = [];
    while (!this.skip(closing)) {
      items.push(parseItem());
      if (!this.isAt(closing) && !this.skip(",")) this.failExpecting(`a comma or ${closing}`);
    }
    return items;
  }

  hasReadName(name: string, since: number): boolean {
    const read = this.tokens.slice(since, this.position);
    return read.some(({ type, text }) => type === "name" && text === name);
  }

  failExpecting(wanted: string): never {
    this.fail(`expected ${wanted}, not ${this.peek()?.text ?? "the template's end"}`);
  }

  fail(message: string, line = this.line): never {
    throw new TemplateError(message, line);
  }
}
