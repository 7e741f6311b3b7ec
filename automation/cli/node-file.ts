import { createReadStream } from "node:fs";
import path from "node:path";
import stripJsonComments from "strip-json-comments";
import { Lexer, LineCounter, type Node, parseDocument, visit } from "yaml";
import { K3spanError, messageOf } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import { checkSize } from "../../core/spec/limits";

export interface NodeFile {
  readonly fields: Readonly<Record<string, unknown>>;
  /** Where its relative paths start. */
  readonly baseDir: string;
}

const maxMebibytes = 2;
/** The parser needs a kilobyte for each. */
const maxTokens = 200_000;
const maxAliases = 5000;

/** Reads a node in JSON or YAML from a file, or from stdin for `-`. */
export async function readNodeFile(file: string): Promise<NodeFile> {
  const location = resolveUserPath(process.cwd(), file);
  try {
    const bytes = await readLimited(file === "-" ? process.stdin : createReadStream(location));
    return {
      fields: parseFields(new TextDecoder("utf-8", { fatal: true }).decode(bytes)),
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
    size += chunk.length;
    if (size > maxMebibytes * 2 ** 20) throw new Error(`is larger than ${maxMebibytes} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function parseFields(saved: string): NodeFile["fields"] {
  const text = saved.replace(/\r\n?/g, "\n");
  // YAML reads JSON, and its trailing commas. But in YAML `//` is text.
  const bare = stripJsonComments(text);
  const fields = parseYaml(/^[\s[]*\{\s*"/.test(bare) ? bare : text);
  checkSize(fields);
  if (Array.isArray(fields)) return { nodes: fields };
  if (fields instanceof Object) return fields as NodeFile["fields"];
  throw new Error('expected one node, such as {"role": "worker", "host": "198.51.100.20"}');
}

function parseYaml(text: string): unknown {
  const tokens = new Lexer().lex(text);
  for (let count = 0; !tokens.next().done; count++) {
    if (count > maxTokens) throw new Error(`has more than ${maxTokens} words and marks`);
  }

  const lineCounter = new LineCounter();
  const refuse = (offset: number | undefined, message: string): never => {
    throw new Error(`line ${lineCounter.linePos(offset ?? 0).line}: ${message}`);
  };
  // A pretty error would quote the line, and the rest of a plain one the word: perhaps a password.
  // The parser's own search for repeated keys is quadratic.
  const options = { prettyErrors: false, lineCounter, merge: true, uniqueKeys: false };
  const document = parseDocument(text, options);
  const [error] = [...document.errors, ...document.warnings];
  if (error) refuse(error.pos[0], explanations[error.code] ?? error.message.replace(/: .*/s, ""));

  const anchors = new Set<string | undefined>();
  let aliases = 0;
  visit(document, (_, node) => void anchors.add((node as Node | null)?.anchor));
  visit(document, {
    Alias(_, { source, range }) {
      if (!anchors.has(source)) refuse(range?.[0], "put text that starts with * in quotes");
      if (++aliases > maxAliases) refuse(range?.[0], `more than ${maxAliases} aliases`);
    },
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const key of items.map((pair) => pair.key as Node)) {
        const name = String(key.toJSON());
        if (seen.has(name)) refuse(key.range?.[0], `the key "${name}" is there twice`);
        seen.add(name);
      }
    },
    // A number that would be spelt differently, such as 007 or 1.30, was meant as text.
    Scalar(_, scalar) {
      if (typeof scalar.value === "number" && String(scalar.value) !== scalar.source)
        scalar.value = scalar.source;
    },
  });
  return document.toJS({ maxAliasCount: maxAliases + 1 });
}

const explanations: Readonly<Record<string, string>> = {
  MULTIPLE_DOCS: "a second document starts. Put several nodes in one list",
  RESOURCE_EXHAUSTION: "nested too deeply",
  TAG_RESOLVE_FAILED: "put text that starts with ! in quotes",
  BAD_DQ_ESCAPE: "in double quotes, write a backslash as \\\\",
};
