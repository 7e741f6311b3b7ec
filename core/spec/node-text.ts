// Nodes in JSON or YAML, as people save them.
import stripJsonComments from "strip-json-comments";
import { Lexer, LineCounter, type Node, parseDocument, visit } from "yaml";
import { checkSize } from "./limits";

export const maxNodeFileBytes = 4 * 2 ** 20;
/** The parser needs a kilobyte for each. */
const maxTokens = 500_000;
const maxAliases = 5000;

/** An error names the line, and never quotes it. */
export function parseNodeText(saved: string): unknown {
  const text = saved.replace(/\r\n?/g, "\n");
  // YAML reads JSON, and its trailing commas. But in YAML `//` is text.
  const bare = stripJsonComments(text);
  const value = parseYaml(/^[\s[]*\{\s*"/.test(bare) ? bare : text);
  checkSize(value);
  return value;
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
  MULTIPLE_DOCS: "a second document starts. Put all nodes in one",
  MULTILINE_IMPLICIT_KEY:
    'expected "key: value". Look for a missing colon, a no-break space after one, or a ``` line',
  RESOURCE_EXHAUSTION: "nested too deeply",
  TAG_RESOLVE_FAILED: "put text that starts with ! in quotes",
  BAD_DQ_ESCAPE: "in double quotes, write a backslash as \\\\",
};
