// The filters of Ansible that manifests lean on most.
import { createHash, getHashes } from "node:crypto";
import { toText } from "../python/printing";
import { substitute } from "../python/regex";
import { withSignature } from "../python/signature";
import { asInteger, asText, type Callable, isTrue, plain, type Value } from "../python/values";
import { textFilter } from "./text";
import { toYamlText } from "./yaml-text";

function toFlag(given: Value): boolean {
  const value = plain(given);
  if (typeof value === "string") return ["yes", "on", "true", "1"].includes(value.toLowerCase());
  return value === true || value === 1n || value === 1;
}

function decodeBase64(text: string): string {
  const digits = text.replace(/\s/g, "");
  // Buffer would skip what is no Base64.
  if (digits.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(digits))
    throw new Error("the text is not Base64");
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(
    Buffer.from(digits, "base64"),
  );
}

function hash(text: string, type: Value = "sha1"): string {
  const algorithm = asText(type).replace("_", "-");
  if (!getHashes().includes(algorithm)) throw new Error(`there is no hash ${asText(type)}`);
  return createHash(algorithm).update(text).digest("hex");
}

export const ansibleFilters: Readonly<Record<string, Callable>> = {
  bool: withSignature("value", toFlag),
  b64encode: textFilter("", (text) => Buffer.from(text).toString("base64")),
  b64decode: textFilter("", decodeBase64),
  hash: textFilter("hashtype?", hash),
  regex_replace: textFilter(
    "pattern? replacement? ignorecase? multiline? count?",
    (text, pattern = "", replacement = "", ignoreCase = false, multiline = false, count = 0n) =>
      substitute(text, {
        pattern: asText(pattern),
        replacement: toText(replacement),
        flags: (isTrue(ignoreCase) ? "i" : "") + (isTrue(multiline) ? "m" : ""),
        count: asInteger(count),
      }),
  ),
  to_nice_yaml: withSignature("value indent? sort_keys?", (value, indent = 4n, sortKeys = true) =>
    toYamlText(value, {
      indent: asInteger(indent),
      sortKeys: isTrue(sortKeys),
      noArrayIndent: true,
    }),
  ),
};
