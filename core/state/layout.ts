// Pulumi passes over what it does not know in a stack file, so a line that has slipped would
// read as a node that is to be removed.
import { type Problem, problemsError } from "../errors";
import { isJsonObject, type JsonObject } from "../objects";
import { suggestion } from "../spec/parse";
import type { StackFile } from "./stack-file";

const pulumiKeys = ["config", "secretsprovider", "encryptedkey", "encryptionsalt", "environment"];
const prefix = "k3span:";

/** Refuses a file of which Pulumi would not pass all on to k3span. */
export function checkLayout(file: StackFile): void {
  const [first, ...others] = file.documents;
  const root = isJsonObject(first) ? first : {};
  const config = isJsonObject(root.config) ? root.config : {};
  const problems = [
    ...strangeTopLevelKeys(root, file.text),
    ...repeatedKeys(config),
    ...Object.entries(config).flatMap(([key, value]) => slipsUnder(key, value)),
  ];
  if (others.some((document) => document !== null)) {
    const message = 'a second document starts after a line "---" or "...", and Pulumi reads one';
    problems.push({ path: "", message });
  }
  if (problems.length > 0)
    throw problemsError("invalid-input", `${file.path} is not valid`, problems);
}

function strangeTopLevelKeys(root: JsonObject, text: string): Problem[] {
  // An anchor must come before its aliases, so what holds one ahead of the config is no slip.
  const preamble = text.slice(0, Math.max(0, text.search(/^config:/m)));
  const holdsAnchor = (key: string): boolean =>
    preamble.split(/^(?=[^\s#])/m).some((it) => it.startsWith(`${key}:`) && /\s&\S/.test(it));
  return Object.entries(root)
    .filter(([key]) => !pulumiKeys.includes(key) && !holdsAnchor(key))
    .map(([key, value]) => ({
      path: key,
      message: `Pulumi ignores this key at the top level. ${adviceFor(key, value)}`,
    }));
}

function adviceFor(key: string, value: unknown): string {
  if (isNode(value)) return "Indent it under k3span:nodes.";
  if (key.includes(":")) return "Indent it under config.";
  return suggestion(key, pulumiKeys) || "Indent it to where it belongs, or delete it.";
}

/** Pulumi has three spellings for a key of the project. This is the one without a namespace. */
export function shortKey(configKey: string): string {
  return configKey.replace(/^k3span:(config:)?/, "");
}

/** Of a key in several spellings, Pulumi keeps the value of only one. */
function repeatedKeys(config: JsonObject): Problem[] {
  const keys = Object.keys(config).filter(isOwn);
  return keys.flatMap((key) => {
    const first = keys.find((other) => shortKey(other) === shortKey(key));
    return first === key
      ? []
      : [{ path: key, message: `is the same key as ${first}. Merge the two.` }];
  });
}

function slipsUnder(configKey: string, value: unknown): Problem[] {
  const [namespace = "", name] = configKey.split(":");
  if (!isOwn(configKey) && (namespace === "k3s" || suggestion(namespace, ["k3span"])))
    return [
      { path: configKey, message: `is no key of k3span's. Did you mean "${prefix}${name}"?` },
    ];
  return nestedEntries(value).flatMap(([key, item]) => {
    if (key.startsWith(prefix))
      return [{ path: key, message: `stands under ${configKey}. Indent it as far as that key.` }];
    // Under k3span's own keys, the schema finds it.
    if (!isOwn(configKey) && isNode(item))
      return [{ path: key, message: `is a node under ${configKey}. Move it under k3span:nodes.` }];
    return [];
  });
}

/** At every depth. What aliases lead to is visited once. */
function nestedEntries(value: unknown, seen = new Set<unknown>()): [string, unknown][] {
  if (!(value instanceof Object) || seen.has(value)) return [];
  seen.add(value);
  const entries = Object.entries(value);
  return [...entries, ...entries.flatMap(([, item]) => nestedEntries(item, seen))];
}

function isOwn(configKey: string): boolean {
  return configKey.startsWith(prefix) || !configKey.includes(":");
}

function isNode(value: unknown): boolean {
  if (!isJsonObject(value) || typeof value.role !== "string") return false;
  return /^(master|ha|worker)$/i.test(value.role) && ("host" in value || "cloud" in value);
}
