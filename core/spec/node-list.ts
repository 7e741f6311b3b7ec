// A cluster's nodes in a file of their own, as Pulumi's config holds only some hundreds.
import { statSync } from "node:fs";
import { LineCounter, type Node, parseDocument, type Scalar, visit } from "yaml";
import { messageOf, problemsError } from "../errors";
import { readText } from "../manifests/text-file";
import { resolveUserPath } from "../paths";
import { checkSize } from "./limits";

const maxMegabytes = 4;

type Fields = Readonly<Record<string, unknown>>;

/** An unchecked spec, with the nodes of its `nodesFile` among its own. */
export function withListedNodes(input: unknown, baseDir: string): unknown {
  const { nodesFile, ...spec } = (input ?? {}) as { nodesFile?: unknown; nodes?: unknown };
  const { nodes = {} } = spec;
  // The schema says what is wrong with these.
  if (typeof nodesFile !== "string" || !isMapping(nodes)) return input;
  const file = resolveUserPath(baseDir, nodesFile);
  try {
    const listed = readNodes(file);
    const twice = Object.keys(nodes).filter((name) => Object.hasOwn(listed, name));
    if (twice.length > 0) throw new Error(`lists ${twice.join(", ")}, and so does "nodes"`);
    return { ...spec, nodes: { ...nodes, ...listed } };
  } catch (error) {
    throw problemsError("invalid-input", "The config is not valid", [
      { path: "nodesFile", message: `${file}: ${messageOf(error)}` },
    ]);
  }
}

function readNodes(file: string): Fields {
  if (statSync(file).size > maxMegabytes * 1e6) throw new Error(`is over ${maxMegabytes} MB`);
  const text = readText(file);
  const lineCounter = new LineCounter();
  // A pretty error would quote the line, which may hold a password. The parser's own search for
  // a repeated key takes minutes in a file far past the limit on nodes.
  const options = { prettyErrors: false, lineCounter, merge: true, uniqueKeys: false };
  const document = parseDocument(text, options);
  const fail = (offset: number, problem: string): never => {
    throw new Error(`line ${lineCounter.linePos(offset).line}: ${problem}`);
  };
  for (const { pos, message } of [...document.errors, ...document.warnings])
    fail(pos[0], message.replace(/: .*/s, ""));
  const anchors = new Set<string | undefined>();
  visit(document, (_, node) => void anchors.add((node as Node | null)?.anchor));
  visit(document, {
    Alias(_, { source, range }) {
      if (!anchors.has(source)) fail(range?.[0] ?? 0, "put text that starts with * in quotes");
    },
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const { source, range } of items.map(({ key }) => key as Scalar.Parsed)) {
        if (seen.has(source)) fail(range[0], `${source} is listed twice`);
        seen.add(source);
      }
    },
    // A number that would be spelt differently, such as 007 or 1.30, was meant as text.
    Scalar(_, scalar) {
      if (typeof scalar.value === "number" && String(scalar.value) !== scalar.source)
        scalar.value = scalar.source;
    },
  });
  const nodes: unknown = document.toJS({ maxAliasCount: 10_000 });
  checkSize(nodes);
  if (isMapping(nodes)) return nodes;
  // An empty file is more likely a generator's failure than a wish to remove every node.
  throw new Error('expected nodes by name, as under k3span:nodes. For none, write "{}"');
}

function isMapping(value: unknown): value is Fields {
  return value instanceof Object && !Array.isArray(value);
}
