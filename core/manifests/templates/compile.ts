// Nunjucks parses and compiles Jinja's syntax, but gives it JavaScript's meaning: an empty list is
// true, and an undefined name is nothing. So its syntax tree is rewritten to call `$operations`.
import nunjucks from "nunjucks";

interface Node {
  readonly typename: string;
  readonly lineno: number;
  readonly fields: readonly string[];
  [field: string]: unknown;
}

type NodeClass = new (line: number, column: number, ...fields: unknown[]) => Node;

/** The parts of Nunjucks that it exports without types. Its version is pinned. */
const { nodes, parser, compiler } = nunjucks as unknown as {
  nodes: Record<string, NodeClass> & { Node: NodeClass };
  parser: { parse(source: string, extensions: never[], options: object): Node };
  compiler: { Compiler: new () => { compile(root: Node): void; getCode(): string } };
};

/** A compiled template, as Nunjucks' Template takes it. */
export interface Code {
  root(env: unknown, context: unknown, frame: unknown, runtime: object, done: unknown): void;
}

const tags = { variableStart: "{${", variableEnd: "}$}" };

export function compileTemplate(source: string): Code {
  const generator = new compiler.Compiler();
  generator.compile(rewritten(parser.parse(source, [], { tags })) as Node);
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- how Nunjucks itself loads its code
  return (new Function(generator.getCode()) as () => Code)();
}

function rewritten(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(rewritten);
  if (!(value instanceof nodes.Node)) return value;
  // The body of `{% set %}…{% endset %}` is not among its node's fields.
  for (const field of new Set([...value.fields, "body"])) value[field] = rewritten(value[field]);
  return withJinjaMeaning(value);
}

function withJinjaMeaning(node: Node): Node {
  const make = (type: string, ...fields: unknown[]): Node =>
    new (nodes[type] as NodeClass)(node.lineno, 0, ...fields);
  const call = (name: string, ...args: unknown[]): Node =>
    make("Filter", make("Symbol", `$${name}`), make("NodeList", args));
  const located = (expression: unknown): Node =>
    make("Group", [call("at", make("Literal", node.lineno + 1)), expression]);
  const assign = (name: string, value: Node): Node => make("Set", [make("Symbol", name)], value);
  const { left, right } = node;

  switch (node.typename) {
    case "Output":
      return make(
        "Output",
        (node.children as Node[]).map((child) =>
          located(
            call("print", child.typename === "TemplateData" ? make("Literal", child.value) : child),
          ),
        ),
      );
    case "If":
      return Object.assign(node, { cond: located(call("truth", node.cond)) });
    case "InlineIf":
      return Object.assign(node, { cond: call("truth", node.cond) });
    case "Not":
      return make("Not", call("truth", node.target));
    case "And":
      return make("InlineIf", call("truth", left), right, left);
    case "Or":
      return make("InlineIf", call("truth", left), left, right);
    case "Add":
      return call("add", left, right);
    case "Concat":
      return call("concat", left, right);
    case "In":
      return call("contains", right, left);
    case "Compare": {
      const [{ type, expr }, ...chained] = node.ops as [Node, ...Node[]];
      if (chained.length > 0 || !["==", "!="].includes(type as string)) return node;
      const equal = call("equal", node.expr, expr);
      return type === "==" ? equal : make("Not", equal);
    }
    case "Set": {
      const [target] = node.targets as [Node];
      if (target.typename === "LookupVal")
        return assign("$", located(call("assign", target.target, target.val, node.value)));
      return Object.assign(node, { value: node.value && located(node.value) });
    }
    case "For": {
      const [items, name] = [node.arr as Node, node.name as Node];
      if (items.typename !== "InlineIf" || items.else_)
        return Object.assign(node, { arr: located(call("items", items)) });
      // `for x in xs if test` filters first, so that `loop` counts only what passes.
      const kept = make("Symbol", "$kept");
      const keep = assign("$", call("append", kept, name));
      return make("NodeList", [
        assign("$kept", make("Array", [])),
        make("For", located(call("items", items.body)), name, make("If", items.cond, keep)),
        Object.assign(node, { arr: kept }),
      ]);
    }
    case "Include":
    case "Import":
    case "FromImport":
    case "Extends": {
      const refusal = "templates cannot load others; use define and apply in a *.tmpl.yaml file";
      throw Object.assign(new Error(refusal), { lineno: node.lineno + 1 });
    }
    default:
      return node;
  }
}
