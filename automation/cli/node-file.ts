import { readFile } from "node:fs/promises";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { LineCounter, parseDocument, visit } from "yaml";
import { K3spanError, messageOf } from "../../core/errors";

export interface NodeFile {
  readonly fields: Readonly<Record<string, unknown>>;
  /** Where its relative paths start. */
  readonly baseDir: string;
}

/** Reads a node in JSON or YAML from a file, or from stdin for `-`. */
export async function readNodeFile(file: string): Promise<NodeFile> {
  const name = file === "-" ? "stdin" : file;
  try {
    const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file));
    return {
      fields: parseFields(new TextDecoder("utf-8", { fatal: true }).decode(bytes)),
      baseDir: path.resolve(path.dirname(file)),
    };
  } catch (error) {
    throw new K3spanError("invalid-input", `${name}: ${messageOf(error)}`);
  }
}

function parseFields(text: string): NodeFile["fields"] {
  const lineCounter = new LineCounter();
  // A pretty error would quote the line, which may hold a password.
  const document = parseDocument(text, { prettyErrors: false, lineCounter });
  const [error] = document.errors;
  if (error) throw new Error(`line ${lineCounter.linePos(error.pos[0]).line}: ${error.message}`);
  // A number that would be spelt differently, such as 007 or 1.30, was meant as text.
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === "number" && String(scalar.value) !== scalar.source)
        scalar.value = scalar.source;
    },
  });
  const fields: unknown = document.toJS();
  if (Array.isArray(fields)) return { nodes: fields };
  if (fields instanceof Object) return fields as NodeFile["fields"];
  throw new Error('expected one node, such as {"role": "worker", "host": "198.51.100.20"}');
}
