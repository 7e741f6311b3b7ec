// A cluster's nodes in a file of their own, as Pulumi's config holds only some hundreds.
import { messageOf, problemsError } from "../errors";
import { resolveUserPath } from "../paths";
import { isJsonObject, type JsonObject } from "../objects";
import { readText } from "../text-file";
import { maxNodeFileBytes, parseNodeText } from "./node-text";

/** An unchecked spec, with the nodes of its `nodesFile` among its own. */
export function withListedNodes(input: unknown, baseDir: string): unknown {
  const { nodesFile, ...spec } = (input ?? {}) as { nodesFile?: unknown; nodes?: unknown };
  const { nodes = {} } = spec;
  // The schema says what is wrong with these.
  if (typeof nodesFile !== "string" || !isJsonObject(nodes)) return input;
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

function readNodes(file: string): JsonObject {
  const nodes = parseNodeText(readText(file, maxNodeFileBytes));
  if (isJsonObject(nodes)) return nodes;
  // An empty file is more likely a generator's failure than a wish to remove every node.
  throw new Error('expected nodes by name, as under k3span:nodes. For none, write "{}"');
}
