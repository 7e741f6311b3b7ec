// Kubernetes reads YAML in a dialect that is neither 1.1 nor 1.2: `0644` is octal and `no` is
// false, but `1:30` and `2024-01-01` are text.
import { LineCounter, parseAllDocuments, type ScalarTag } from "yaml";
import { messageOf } from "../errors";

function scalar(type: string, test: RegExp, resolve: ScalarTag["resolve"]): ScalarTag {
  return { tag: `tag:yaml.org,2002:${type}`, default: true, test, resolve };
}

function integer(text: string, onError: (message: string) => void): number {
  const digits = text.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o");
  const value = Number(digits) * (text.startsWith("-") ? -1 : 1);
  if (!Number.isSafeInteger(value))
    onError(`${text} is too large to be passed on exactly; put it in quotes`);
  return value;
}

const scalars: ScalarTag[] = [
  scalar("null", /^(?:~|null|Null|NULL)?$/, () => null),
  scalar("bool", /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => true),
  scalar("bool", /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => false),
  scalar("int", /^[-+]?(?:0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|\d[\d_]*)$/, integer),
  scalar("float", /^[-+]?(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?$/, (text) => {
    const value = Number(text.replaceAll("_", ""));
    return Number.isFinite(value) ? value : text;
  }),
];

export type YamlDocument = { readonly line: number } & (
  | { readonly value: unknown; readonly error?: undefined }
  | { readonly value?: undefined; readonly error: string }
);

/** Reads JSON too. An error never quotes the file, which may hold a Secret. */
export function parseDocuments(text: string): YamlDocument[] {
  const lineCounter = new LineCounter();
  const options = {
    schema: "failsafe",
    customTags: scalars,
    merge: true,
    prettyErrors: false,
    lineCounter,
  };
  return parseAllDocuments(text, options).map((document) => {
    const [error] = document.errors;
    const { line } = lineCounter.linePos(error?.pos[0] ?? document.contents?.range[0] ?? 0);
    if (error) return { line, error: error.message };
    try {
      return { line, value: document.toJS({ maxAliasCount: 10_000 }) as unknown };
    } catch (failure) {
      return { line, error: messageOf(failure) };
    }
  });
}
