// Gives the value of an expression.
import { messageOf } from "../../../errors";
import { applyFilter } from "../filters/registry";
import { applyTest } from "../filters/tests";
import type { Meter } from "../meter";
import { operators } from "../python/arithmetic";
import { comparisons } from "../python/comparisons";
import { getItem, getSlice } from "../python/members";
import { changingMethods, methodOf } from "../python/methods";
import { toText } from "../python/printing";
import {
  asDict,
  asKey,
  asNumber,
  asText,
  type Callable,
  isTrue,
  itemsOf,
  type Keywords,
  omitted,
  plain,
  tuple,
  typeName,
  Undefined,
  type Value,
} from "../python/values";
import type { Argument, Call, Expression, Member, NamedCall } from "../syntax/tree";
import type { Globals } from "./globals";
import type { Scope } from "./scope";

type OfKind<Kind> = Expression & { kind: Kind };

export class Evaluator {
  constructor(
    private readonly scope: Scope,
    private readonly meter: Meter,
    private readonly globals: Globals,
  ) {}

  evaluate(expression: Expression): Value {
    switch (expression.kind) {
      case "literal":
        return expression.value;
      case "name":
        return this.scope.lookUp(expression.name);
      case "list":
        return this.evaluateAll(expression.items);
      case "tuple":
        return tuple(this.evaluateAll(expression.items));
      case "dict":
        return new Map(
          expression.pairs.map(([key, item]) => [asKey(this.evaluate(key)), this.evaluate(item)]),
        );
      case "member":
        return this.member(this.evaluate(expression.holder), expression);
      case "slice":
        return getSlice(this.charged(expression.holder), ...this.evaluateAll(expression.bounds));
      case "call":
        return this.call(expression);
      case "filter":
        return this.filter(this.evaluate(expression.subject), expression.call);
      case "test":
        return applyTest(
          expression.call.name,
          ...this.arguments(expression.call.args, this.evaluate(expression.subject)),
        );
      case "not":
        return !isTrue(this.evaluate(expression.operand));
      case "negative":
        return -asNumber(this.evaluate(expression.operand));
      case "positive":
        return asNumber(this.evaluate(expression.operand));
      case "binary":
        return this.binary(expression);
      case "comparison":
        return this.comparison(expression);
      case "conditional": {
        const chosen = isTrue(this.evaluate(expression.condition))
          ? expression.ifTrue
          : expression.ifFalse;
        return chosen ? this.evaluate(chosen) : omitted;
      }
    }
  }

  filter(subject: Value, { name, args }: NamedCall): Value {
    return this.meter.charge(
      applyFilter(name, ...this.arguments(args, this.meter.charge(subject))),
    );
  }

  /** @param caller the body of a `call` block */
  call({ callee, args }: Call, caller?: Value): Value {
    const target = callee.kind === "member" ? this.method(callee) : plain(this.evaluate(callee));
    if (typeof target !== "function")
      throw new Error(`${pathOf(callee)} is ${typeName(target)}, which cannot be called`);
    const [positional, keywords] = this.arguments(args);
    const all = caller ? new Map([...keywords, ["caller", caller]]) : keywords;
    return this.meter.charge((target as Callable)(positional, all));
  }

  private evaluateAll(expressions: readonly Expression[]): Value[] {
    return expressions.map((expression) => this.evaluate(expression));
  }

  private charged(expression: Expression): Value {
    return this.meter.charge(this.evaluate(expression));
  }

  /** What is below an undefined name is undefined too, so that `a.b | default` needs no `a`. */
  private member(holder: Value, expression: Member): Value {
    if (holder instanceof Undefined) return holder;
    const key = this.evaluate(expression.key);
    const item = getItem(holder, key);
    return item === undefined ? new Undefined(`${pathOf(expression.holder)}.${toText(key)}`) : item;
  }

  /** Only a call finds a method, so `values.items` is free to be a key. */
  private method(expression: Member): Value {
    const holder = this.evaluate(expression.holder);
    const name = pathOf(expression.key);
    const method = methodOf(holder, name);
    if (!method) {
      const item = this.member(holder, expression);
      if (item instanceof Undefined) throw new Error(`${typeName(holder)} has no method ${name}`);
      return item;
    }
    return (args, keywords) => {
      if (changingMethods.includes(name)) this.globals.stopSharing();
      if (!constantTimeMethods.includes(name)) this.meter.charge(holder);
      try {
        return method([holder, ...args], keywords);
      } catch (error) {
        throw new Error(`${name}: ${messageOf(error)}`);
      }
    };
  }

  private arguments(args: readonly Argument[], ...first: Value[]): [Value[], Keywords] {
    let positional = first;
    const keywords = new Map<string, Value>();
    for (const { name, value: expression } of args) {
      const value = this.evaluate(expression);
      if (name === undefined) positional.push(value);
      else if (name === "*") positional = [...positional, ...itemsOf(value)];
      else if (name !== "**") keywords.set(name, value);
      else for (const [key, item] of asDict(value)) keywords.set(asText(key), item);
    }
    return [positional, keywords];
  }

  private binary({ operator, left, right }: OfKind<"binary">): Value {
    const first = this.evaluate(left);
    const operate = operators[operator];
    if (operate) return this.meter.charge(operate(first, this.evaluate(right)));
    const isSettled = isTrue(first) === (operator === "or");
    return isSettled ? first : this.evaluate(right);
  }

  /** `a < b < c` is `a < b and b < c`. */
  private comparison({ first, rest }: OfKind<"comparison">): boolean {
    let left = this.evaluate(first);
    for (const [operator, operand] of rest) {
      const right = this.evaluate(operand);
      if (Array.isArray(right)) this.meter.charge(right);
      if (!comparisons[operator]?.(left, right)) return false;
      left = right;
    }
    return true;
  }
}

/** A loop may call these on a large holder at every turn. */
const constantTimeMethods = ["append", "get", "pop", "setdefault", "update"];

/** An expression as an error names it, such as `values.db.port`. */
function pathOf(expression: Expression): string {
  if (expression.kind === "name") return expression.name;
  if (expression.kind === "literal") return String(expression.value);
  if (expression.kind === "member") return `${pathOf(expression.holder)}.${pathOf(expression.key)}`;
  return "(…)";
}
