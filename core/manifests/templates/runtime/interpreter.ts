// Runs a template's statements.
import { messageOf } from "../../../errors";
import { checkTextLength, type Meter } from "../meter";
import { toText } from "../python/printing";
import {
  asText,
  type Callable,
  Instance,
  isTrue,
  itemsOf,
  Undefined,
  type Value,
} from "../python/values";
import type { Body, Expression, Import, Include, Loop, Macro, Statement } from "../syntax/tree";
import { TemplateError } from "../template-error";
import { Evaluator } from "./evaluator";
import type { Globals } from "./globals";
import { loopVariables } from "./loop";
import { bindArguments } from "./macro-arguments";
import { Scope } from "./scope";

export interface LoadedTemplate {
  /** None for a template that is a value's text. */
  readonly file: string | undefined;
  readonly body: Body;
}

/** What all parts of one rendering share. */
export interface Rendering {
  readonly globals: Globals;
  readonly meter: Meter;
  /** The template that one in the file `from` means by `name`, if there is one. */
  load(name: string, from: string | undefined): LoadedTemplate | undefined;
}

/** Runs statements of one file, in one scope. Each gives the text that it prints. */
export class Interpreter {
  private readonly evaluator: Evaluator;

  constructor(
    private readonly rendering: Rendering,
    private readonly file: string | undefined,
    private readonly scope = new Scope(rendering.globals),
  ) {
    this.evaluator = new Evaluator(scope, rendering.meter, rendering.globals);
  }

  run(body: Body): string {
    let output = "";
    for (const statement of body) {
      try {
        this.rendering.meter.step();
        output += this.execute(statement) ?? "";
        checkTextLength(output.length);
      } catch (error) {
        if (error instanceof TemplateError) throw error;
        throw new TemplateError(messageOf(error), statement.line, this.file);
      }
    }
    return output;
  }

  private execute(statement: Statement): string | void {
    const { evaluator, scope } = this;
    switch (statement.kind) {
      case "text":
        return statement.text;
      case "print":
        return toText(this.evaluate(statement.value));
      case "if":
        return this.run(
          isTrue(this.evaluate(statement.condition)) ? statement.body : statement.otherwise,
        );
      case "for":
        return this.loop(statement);
      case "set":
        return scope.assign(statement.target, this.evaluate(statement.value));
      case "capture": {
        let value: Value = this.inner().run(statement.body);
        for (const filter of statement.filters) value = evaluator.filter(value, filter);
        return statement.target ? scope.assign(statement.target, value) : toText(value);
      }
      case "with": {
        const inner = this.inner();
        for (const [target, value] of statement.assignments)
          inner.scope.assign(target, this.evaluate(value));
        return inner.run(statement.body);
      }
      case "macro":
        return scope.assign(statement.macro.name, this.callable(statement.macro));
      case "call":
        return toText(evaluator.call(statement.call, this.callable(statement.caller)));
      case "include":
        return this.include(statement);
      case "import":
        return this.import(statement);
    }
  }

  private evaluate(expression: Expression): Value {
    return this.evaluator.evaluate(expression);
  }

  /** What is set in it is gone when it ends. */
  private inner(): Interpreter {
    return new Interpreter(this.rendering, this.file, new Scope(this.scope));
  }

  private loop({ target, items, condition, body, otherwise }: Loop): string {
    const turnFor = (item: Value): Interpreter => {
      const turn = this.inner();
      turn.scope.assign(target, item);
      return turn;
    };
    const all = itemsOf(this.evaluate(items));
    this.rendering.meter.step(all.length);
    const chosen = condition
      ? all.filter((item) => isTrue(turnFor(item).evaluate(condition)))
      : all;
    if (chosen.length === 0) return this.inner().run(otherwise);

    const loopAt = loopVariables(chosen);
    let output = "";
    for (const [index, item] of chosen.entries()) {
      const turn = turnFor(item);
      turn.scope.assign("loop", loopAt(index));
      output += turn.run(body);
      checkTextLength(output.length);
    }
    return output;
  }

  private callable(macro: Macro): Callable {
    return (args, keywords) => {
      const call = this.inner();
      bindArguments(macro, { args, keywords }, call.scope, (fallback) => call.evaluate(fallback));
      return call.run(macro.body);
    };
  }

  private include(statement: Include): string {
    const named = this.evaluate(statement.template);
    const names = (Array.isArray(named) ? named : [named]).map(asText);
    for (const name of names) {
      const template = this.rendering.load(name, this.file);
      if (template) return this.forTemplate(template, statement).run(template.body);
    }
    if (statement.ignoreMissing) return "";
    throw new Error(`there is no template ${names.join(" or ")}`);
  }

  private import(statement: Import): void {
    const name = asText(this.evaluate(statement.template));
    const template = this.rendering.load(name, this.file);
    if (!template) throw new Error(`there is no template ${name}`);
    const module = this.forTemplate(template, statement);
    module.run(template.body);
    const exported = new Map([...module.scope.variables].filter(([key]) => !key.startsWith("_")));

    const { names } = statement;
    if (typeof names === "string")
      return this.scope.assign(names, new Instance("template", exported));
    for (const [wanted, alias] of names) {
      const value = exported.get(wanted);
      this.scope.assign(alias, value === undefined ? new Undefined(`${wanted} of ${name}`) : value);
    }
  }

  private forTemplate({ file }: LoadedTemplate, { withContext }: Include | Import): Interpreter {
    return new Interpreter(this.rendering, file, withContext ? new Scope(this.scope) : undefined);
  }
}
