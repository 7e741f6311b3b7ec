// A parsed template.

export type Expression =
  | { readonly kind: "literal"; readonly value: string | bigint | number | boolean | null }
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "list" | "tuple"; readonly items: readonly Expression[] }
  | { readonly kind: "dict"; readonly pairs: readonly (readonly [Expression, Expression])[] }
  | Member
  | { readonly kind: "slice"; readonly holder: Expression; readonly bounds: readonly Expression[] }
  | Call
  | { readonly kind: "filter" | "test"; readonly subject: Expression; readonly call: NamedCall }
  | { readonly kind: "not" | "negative" | "positive"; readonly operand: Expression }
  | {
      readonly kind: "binary";
      readonly operator: string;
      readonly left: Expression;
      readonly right: Expression;
    }
  | {
      readonly kind: "comparison";
      readonly first: Expression;
      readonly rest: readonly (readonly [operator: string, operand: Expression])[];
    }
  | {
      readonly kind: "conditional";
      readonly condition: Expression;
      readonly ifTrue: Expression;
      readonly ifFalse: Expression | undefined;
    };

/** `holder.key` or `holder[key]`. */
export interface Member {
  readonly kind: "member";
  readonly holder: Expression;
  readonly key: Expression;
}

export interface Call {
  readonly kind: "call";
  readonly callee: Expression;
  readonly args: readonly Argument[];
}

export interface Argument {
  /** A keyword, `*` or `**`; none for a positional argument. */
  readonly name?: string | undefined;
  readonly value: Expression;
}

/** A filter or a test, with its arguments. */
export interface NamedCall {
  readonly name: string;
  readonly args: readonly Argument[];
}

/** What `for`, `set` and `with` assign to: a name, several of them, or a namespace's attribute. */
export type Target = string | Target[] | { readonly namespace: string; readonly attribute: string };

export interface Macro {
  readonly name: string;
  readonly parameters: readonly { name: string; fallback: Expression | undefined }[];
  readonly body: Body;
  /** Whether its body reads `varargs` and `kwargs`. If not, surplus arguments are an error. */
  readonly takesVarargs: boolean;
  readonly takesKwargs: boolean;
}

export interface Loop {
  readonly kind: "for";
  readonly target: Target;
  readonly items: Expression;
  readonly condition: Expression | undefined;
  readonly body: Body;
  readonly otherwise: Body;
}

export interface Include {
  readonly kind: "include";
  readonly template: Expression;
  readonly withContext: boolean;
  readonly ignoreMissing: boolean;
}

export interface Import {
  readonly kind: "import";
  readonly template: Expression;
  readonly withContext: boolean;
  /** The name for the whole of it, or those to take from it. */
  readonly names: string | readonly (readonly [name: string, alias: string])[];
}

export type Action =
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "print"; readonly value: Expression }
  | {
      readonly kind: "if";
      readonly condition: Expression;
      readonly body: Body;
      readonly otherwise: Body;
    }
  | Loop
  | { readonly kind: "set"; readonly target: Target; readonly value: Expression }
  | {
      /** A `set` block, or without a target a `filter` block. */
      readonly kind: "capture";
      readonly target: Target | undefined;
      readonly filters: readonly NamedCall[];
      readonly body: Body;
    }
  | {
      readonly kind: "with";
      readonly assignments: readonly (readonly [Target, Expression])[];
      readonly body: Body;
    }
  | { readonly kind: "macro"; readonly macro: Macro }
  | { readonly kind: "call"; readonly call: Call; readonly caller: Macro }
  | Include
  | Import;

export type Statement = Action & { readonly line: number };

export type Body = readonly Statement[];

export interface Template {
  readonly body: Body;
  /** The files that it includes or imports by a literal name, in any branch. */
  readonly references: readonly string[];
}
