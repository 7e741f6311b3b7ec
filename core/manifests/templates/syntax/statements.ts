// Parses a template: its text, its values and its blocks.
import { ExpressionParser } from "./expressions";
import { tokenize } from "./lexer";
import { TokenStream } from "./token-stream";
import type {
  Action,
  Body,
  Expression,
  Macro,
  NamedCall,
  Statement,
  Target,
  Template,
} from "./tree";

export function parseTemplate(source: string): Template {
  return new StatementParser(new TokenStream(tokenize(source))).template();
}

/** Each block's method starts after its first word, and stops before its last `%}`. */
class StatementParser {
  private readonly expressions: ExpressionParser;
  private readonly references: string[] = [];

  constructor(private readonly tokens: TokenStream) {
    this.expressions = new ExpressionParser(tokens);
  }

  template(): Template {
    const body: Statement[] = [];
    while (this.tokens.peek()) body.push(this.statement());
    return { body, references: this.references };
  }

  private statement(): Statement {
    const { tokens } = this;
    const { type, text, line } = tokens.next();
    if (type === "text") return { kind: "text", text, line };
    const isBlock = text === "{%";
    const action: Action = isBlock
      ? this.block(tokens.name())
      : { kind: "print", value: this.expressions.tuple() };
    tokens.expect(isBlock ? "%}" : "}$}");
    return { ...action, line };
  }

  private block(tag: string): Action {
    switch (tag) {
      case "if":
        return this.condition();
      case "for":
        return this.loop();
      case "set":
        return this.assignment();
      case "filter": {
        const filters = [this.expressions.filter(), ...this.moreFilters()];
        return { kind: "capture", target: undefined, filters, body: this.bodyOf(tag) };
      }
      case "with":
        return { kind: "with", assignments: this.assignments(), body: this.bodyOf(tag) };
      case "block":
        return this.namedBlock();
      case "macro":
        return { kind: "macro", macro: this.macro(this.tokens.name(), this.parameters(), tag) };
      case "call":
        return this.callBlock();
      case "include":
        return this.include();
      case "import":
        return this.moduleImport();
      case "from":
        return this.namesImport();
      case "extends":
        return this.tokens.fail("extends is not supported; use include, or import a macro");
      default:
        return this.tokens.fail(
          /^(end|else$|elif$)/.test(tag) ? `${tag} is out of place` : `there is no tag ${tag}`,
        );
    }
  }

  /** From the end of the tag that opens it, up to the first word of one of these tags. */
  private bodyUntil(...tags: string[]): Body {
    const { tokens } = this;
    const { line } = tokens;
    tokens.expect("%}");
    const body: Statement[] = [];
    while (!tags.some((tag) => tokens.isAt("{%", tag))) {
      if (!tokens.peek()) tokens.fail(`this block has no ${tags.at(-1)}`, line);
      body.push(this.statement());
    }
    tokens.expect("{%");
    return body;
  }

  private bodyOf(tag: string): Body {
    const body = this.bodyUntil(`end${tag}`);
    this.tokens.next();
    return body;
  }

  private condition(): Action {
    const condition = this.expressions.tuple(() => this.expressions.withoutCondition());
    const body = this.bodyUntil("elif", "else", "endif");
    const { text, line } = this.tokens.next();
    if (text === "elif")
      return { kind: "if", condition, body, otherwise: [{ ...this.condition(), line }] };
    return { kind: "if", condition, body, otherwise: text === "else" ? this.bodyOf("if") : [] };
  }

  private loop(): Action {
    const { tokens, expressions } = this;
    const target = this.target();
    tokens.expect("in");
    const items = expressions.tuple(() => expressions.withoutCondition());
    const condition = tokens.skip("if") ? expressions.expression() : undefined;
    const body = this.bodyUntil("else", "endfor");
    const otherwise = tokens.next().text === "else" ? this.bodyOf("for") : [];
    return { kind: "for", target, items, condition, body, otherwise };
  }

  private assignment(): Action {
    const target = this.target();
    if (this.tokens.skip("=")) return { kind: "set", target, value: this.expressions.tuple() };
    return { kind: "capture", target, filters: this.moreFilters(), body: this.bodyOf("set") };
  }

  private assignments(): [Target, Expression][] {
    const assignments: [Target, Expression][] = [];
    while (!this.tokens.isAt("%}")) {
      if (assignments.length > 0) this.tokens.expect(",");
      const target = this.target();
      this.tokens.expect("=");
      assignments.push([target, this.expressions.expression()]);
    }
    return assignments;
  }

  private target(): Target {
    const first = this.singleTarget();
    const targets = [first];
    while (this.tokens.skip(",")) targets.push(this.singleTarget());
    return targets.length > 1 ? targets : first;
  }

  private singleTarget(): Target {
    const { tokens } = this;
    if (tokens.skip("(")) {
      const inner = this.target();
      tokens.expect(")");
      return inner;
    }
    const name = tokens.name();
    return tokens.skip(".") ? { namespace: name, attribute: tokens.name() } : name;
  }

  private moreFilters(): NamedCall[] {
    const filters: NamedCall[] = [];
    while (this.tokens.skip("|")) filters.push(this.expressions.filter());
    return filters;
  }

  /** Nothing extends a template, so its blocks are only scopes. */
  private namedBlock(): Action {
    const name = this.tokens.name();
    const body = this.bodyOf("block");
    this.tokens.skip(name);
    return { kind: "with", assignments: [], body };
  }

  private parameters(): Macro["parameters"] {
    const { tokens } = this;
    tokens.expect("(");
    return tokens.commaSeparated(")", () => ({
      name: tokens.name(),
      fallback: tokens.skip("=") ? this.expressions.expression() : undefined,
    }));
  }

  private macro(name: string, parameters: Macro["parameters"], tag: string): Macro {
    const start = this.tokens.position;
    const body = this.bodyOf(tag);
    const reads = (word: string): boolean => this.tokens.hasReadName(word, start);
    return { name, parameters, body, takesVarargs: reads("varargs"), takesKwargs: reads("kwargs") };
  }

  private callBlock(): Action {
    const parameters = this.tokens.isAt("(") ? this.parameters() : [];
    const call = this.expressions.expression();
    if (call.kind !== "call") return this.tokens.fail("call needs a macro with its arguments");
    return { kind: "call", call, caller: this.macro("caller", parameters, "call") };
  }

  private include(): Action {
    const template = this.reference();
    const ignoreMissing = this.tokens.skip("ignore", "missing");
    return { kind: "include", template, ignoreMissing, withContext: this.withContext() ?? true };
  }

  private moduleImport(): Action {
    const template = this.reference();
    this.tokens.expect("as");
    const names = this.tokens.name();
    return { kind: "import", template, names, withContext: this.withContext() ?? false };
  }

  private namesImport(): Action {
    const { tokens } = this;
    const template = this.reference();
    tokens.expect("import");
    const names: [string, string][] = [];
    do {
      const name = tokens.name();
      names.push([name, tokens.skip("as") ? tokens.name() : name]);
    } while (tokens.skip(","));
    return { kind: "import", template, names, withContext: this.withContext() ?? false };
  }

  private withContext(): boolean | undefined {
    if (this.tokens.skip("with", "context")) return true;
    return this.tokens.skip("without", "context") ? false : undefined;
  }

  private reference(): Expression {
    const template = this.expressions.expression();
    for (const name of template.kind === "list" ? template.items : [template]) {
      if (name.kind === "literal") this.references.push(String(name.value));
    }
    return template;
  }
}
