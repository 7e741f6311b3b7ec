import { createReadStream } from "node:fs";
import path from "node:path";
import { K3spanError, messageOf } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import { isJsonObject } from "../../core/objects";
import { maxNodeFileBytes, parseNodeText } from "../../core/spec/node-text";
import { checkLength, decodeText } from "../../core/text-file";

export interface NodeFile {
  readonly fields: Readonly<Record<string, unknown>>;
  /** Where its relative paths start. */
  readonly baseDir: string;
}

const oneNode = 'one node, such as {"role": "worker", "host": "198.51.100.20"}';

/**
 * Reads a node or a list of nodes from a file, or from stdin for `-`.
 * @param expected what an error asks for, if the file holds neither
 */
export async function readNodeFile(file: string, expected = oneNode): Promise<NodeFile> {
  const location = resolveUserPath(process.cwd(), file);
  try {
    const bytes = await readLimited(file === "-" ? process.stdin : createReadStream(location));
    return {
      fields: asFields(parseNodeText(decodeText(bytes)), expected),
      baseDir: path.dirname(location),
    };
  } catch (error) {
    throw new K3spanError("invalid-input", `${file === "-" ? "stdin" : file}: ${messageOf(error)}`);
  }
}

async function readLimited(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    checkLength((size += chunk.length), maxNodeFileBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function asFields(value: unknown, expected: string): NodeFile["fields"] {
  if (Array.isArray(value)) return { nodes: value };
  if (isJsonObject(value)) return value;
  throw new Error(`expected ${expected}`);
}
