// Text that a shell, YAML, XML or a template could take for something else.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { scriptCommand, scriptInput } from "../../dist/core/host/script.js";
import { folderWith } from "./files.mjs";

const syntax = [
  ...`'"\`\\$#~*!&<>|;:=-%,[]{}() \t\r\n`,
  ...["$(exit 3)", "${IFS}", "{{ 6*7 }}", "{% x %}", "{# x #}", "]]>", "&amp;", "<!--", ": ", " #"],
  ...["\u0000", "\u001b", "\u007f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "é", "😀"],
];
const words = [
  "no",
  "null",
  "~",
  "0644",
  "1e3",
  "1:30",
  "0x1F",
  "1_000",
  "2026-01-01",
  "=",
  "<<",
  "True",
  "[1]",
];

export const anyText = fc
  .oneof(
    fc.constantFrom(...words),
    fc.string({ minLength: 1, unit: fc.oneof(fc.constantFrom(...syntax), fc.string()) }),
    fc.string({ minLength: 1, unit: fc.constantFrom(...syntax) }),
    fc.string({ minLength: 1, unit: "binary" }),
  )
  .filter(Boolean);

/** What a script finds in its variables when it is given `data`, by way of a real shell. */
export function throughShell(data) {
  const input = scriptInput("access", data);
  const variables = Object.keys(data).map((key) => `"$${key}"`);
  const output = execFileSync("sh", ["-c", scriptCommand("act")], {
    cwd: folderWith(),
    input: `${input.slice(0, input.lastIndexOf("\n"))}\nprintf '%s\\0' ${variables.join(" ")}`,
  });
  const values = output.toString().split("\0");
  return Object.fromEntries(Object.keys(data).map((key, index) => [key, values[index]]));
}
