// Parses expressions, from the operator that binds least down to a name or a literal.
import { unquote } from "./lexer";
import type { TokenStream } from "./token-stream";
import type { Argument, Expression, NamedCall } from "./tree";

const comparisons = ["==", "!=", "<=", ">=", "<", ">", "in", "not in"];

/** The weakest first. Jinja groups each from the left, `**` too. */
const arithmeticLevels = [["+", "-"], ["~"], ["*", "/", "//", "%"], ["**"]];

const constants = new Map(
  Object.entries({ true: true, True: true, false: false, False: false, none: null, None: null }),
);

const none: Expression = { kind: "literal", value: null };

export class ExpressionParser {
  constructor(private readonly tokens: TokenStream) {}

  /** An expression, or several with commas, which make a tuple. */
  tuple(parseItem = (): Expression => this.expression()): Expression {
    const first = parseItem();
    if (!this.tokens.isAt(",")) return first;
    const items = [first];
    while (this.tokens.skip(",") && !this.isAtTupleEnd()) items.push(parseItem());
    return { kind: "tuple", items };
  }

  expression(): Expression {
    let result = this.withoutCondition();
    while (this.tokens.skip("if")) {
      const condition = this.withoutCondition();
      const ifFalse = this.tokens.skip("else") ? this.expression() : undefined;
      result = { kind: "conditional", condition, ifTrue: result, ifFalse };
    }
    return result;
  }

  /** Leaves an `if` that follows it to the statement. */
  withoutCondition(): Expression {
    return this.binary(["or"], () => this.binary(["and"], () => this.negation()));
  }

  filter(): NamedCall {
    return { name: this.tokens.name(), args: this.tokens.skip("(") ? this.arguments() : [] };
  }

  private isAtTupleEnd(): boolean {
    return this.tokens.peek()?.type === "close" || this.tokens.isAt(")");
  }

  private binary(operators: readonly string[], parseOperand: () => Expression): Expression {
    let left = parseOperand();
    for (let operator; (operator = this.tokens.skipOneOf(operators));)
      left = { kind: "binary", operator, left, right: parseOperand() };
    return left;
  }

  private negation(): Expression {
    return this.tokens.skip("not") ? { kind: "not", operand: this.negation() } : this.comparison();
  }

  private comparison(): Expression {
    const first = this.arithmetic();
    const rest: [string, Expression][] = [];
    for (let operator; (operator = this.tokens.skipOneOf(comparisons));)
      rest.push([operator, this.arithmetic()]);
    return rest.length > 0 ? { kind: "comparison", first, rest } : first;
  }

  private arithmetic(level = 0): Expression {
    const operators = arithmeticLevels[level];
    return operators ? this.binary(operators, () => this.arithmetic(level + 1)) : this.filtered();
  }

  private filtered(): Expression {
    let subject = this.signed();
    for (;;) {
      if (this.tokens.skip("|")) subject = { kind: "filter", subject, call: this.filter() };
      else if (this.tokens.skip("is", "not"))
        subject = { kind: "not", operand: this.test(subject) };
      else if (this.tokens.skip("is")) subject = this.test(subject);
      else return subject;
    }
  }

  /** Its one argument needs no brackets, as in `is divisibleby 3`. */
  private test(subject: Expression): Expression {
    const { tokens } = this;
    const name = tokens.name();
    if (tokens.skip("(")) return { kind: "test", subject, call: { name, args: this.arguments() } };
    const { type, text = "" } = tokens.peek() ?? {};
    const hasArgument =
      type === "operator"
        ? ["[", "{"].includes(text)
        : type !== "close" && !["and", "or", "if", "else"].includes(text);
    const args = hasArgument ? [{ value: this.withPostfixes() }] : [];
    return { kind: "test", subject, call: { name, args } };
  }

  private signed(): Expression {
    if (this.tokens.skip("-")) return { kind: "negative", operand: this.signed() };
    if (this.tokens.skip("+")) return { kind: "positive", operand: this.signed() };
    return this.withPostfixes();
  }

  private withPostfixes(): Expression {
    const { tokens } = this;
    let holder = this.primary();
    for (;;) {
      if (tokens.skip(".")) holder = { kind: "member", holder, key: this.attribute() };
      else if (tokens.skip("[")) holder = this.subscript(holder);
      else if (tokens.skip("(")) holder = { kind: "call", callee: holder, args: this.arguments() };
      else return holder;
    }
  }

  private attribute(): Expression {
    if (this.tokens.peek()?.type === "integer") return this.primary();
    return { kind: "literal", value: this.tokens.name() };
  }

  private subscript(holder: Expression): Expression {
    const { tokens } = this;
    const bound = (): Expression =>
      tokens.isAt(":") || tokens.isAt("]") ? none : this.expression();
    const key = tokens.isAt(":") ? none : this.expression();
    const bounds = [key];
    while (bounds.length < 3 && tokens.skip(":")) bounds.push(bound());
    tokens.expect("]");
    return bounds.length > 1 ? { kind: "slice", holder, bounds } : { kind: "member", holder, key };
  }

  private arguments(): Argument[] {
    const { tokens } = this;
    let hasKeyword = false;
    return tokens.commaSeparated(")", () => {
      const spread = tokens.skipOneOf(["*", "**"]);
      if (spread) return { name: spread, value: this.expression() };
      if (tokens.peek(1)?.text !== "=") {
        if (hasKeyword) tokens.fail("an argument without a name follows one with a name");
        return { value: this.expression() };
      }
      hasKeyword = true;
      const name = tokens.name();
      tokens.expect("=");
      return { name, value: this.expression() };
    });
  }

  private primary(): Expression {
    const { tokens } = this;
    if (tokens.skip("(", ")")) return { kind: "tuple", items: [] };
    if (tokens.skip("(")) {
      const inner = this.tuple();
      tokens.expect(")");
      return inner;
    }
    if (tokens.skip("["))
      return { kind: "list", items: tokens.commaSeparated("]", () => this.expression()) };
    if (tokens.skip("{"))
      return { kind: "dict", pairs: tokens.commaSeparated("}", () => this.pair()) };

    switch (tokens.peek()?.type) {
      case "name": {
        const name = tokens.name();
        const value = constants.get(name);
        return value === undefined ? { kind: "name", name } : { kind: "literal", value };
      }
      case "string": {
        let value = "";
        while (tokens.peek()?.type === "string") value += unquote(tokens.next());
        return { kind: "literal", value };
      }
      case "integer":
        return { kind: "literal", value: BigInt(tokens.next().text.replaceAll("_", "")) };
      case "float":
        return { kind: "literal", value: Number(tokens.next().text.replaceAll("_", "")) };
      default:
        return tokens.failExpecting("a value");
    }
  }

  private pair(): [Expression, Expression] {
    const key = this.expression();
    this.tokens.expect(":");
    return [key, this.expression()];
  }
}
