import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { createProgram } from "../../dist/automation/cli/main.js";
import { check } from "../../dist/core/spec/parse.js";
import { nodeSchema, specSchema } from "../../dist/core/spec/schema.js";
import { checkout } from "../support/files.mjs";

const pages = readdirSync(join(checkout, "docs"), { recursive: true })
  .filter((file) => file.endsWith(".md"))
  .map((file) => `docs/${file}`)
  .concat("README.md");
const read = (file) => readFileSync(join(checkout, file), "utf8");

/** Each fenced block in `language`, with where it starts. */
const examplesIn = (language) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))].map(
      (match) => ({
        where: `${page} line ${match.input.slice(0, match.index).split("\n").length}`,
        text: match[1],
      }),
    ),
  );

/** An example is a stack file, some of its keys, a node's file, or some of a node's keys. */
function problemsIn(example, where) {
  const keys = Object.entries(example.config ?? example).filter(([key]) =>
    key.startsWith("k3span:"),
  );
  if (keys.length > 0) {
    const spec = Object.fromEntries(
      keys.map(([key, value]) => [key.slice("k3span:".length), value]),
    );
    return check(specSchema, spec).problems;
  }
  const { name, ...node } = example;
  const cloud = /clouds\/([a-z]+)\.md/.exec(where)?.[1];
  return (
    check(nodeSchema, { role: "worker", ...(cloud ? { cloud } : {}), ...node }).problems ??
    (name && check(specSchema, { nodes: { [name]: node } }).problems)
  );
}

describe("the manual", () => {
  const yamlExamples = examplesIn("yaml");
  const decrypted = (_, value) => (value?.secure === undefined ? value : "secret");

  it("has examples to check", () => assert.ok(yamlExamples.length >= 5));

  for (const { where, text } of yamlExamples) {
    it(`has a valid example at ${where}`, () => {
      const example = parse(text, decrypted);
      if (example.apiVersion) assert.ok(example.kind && example.metadata.name);
      else assert.equal(problemsIn(example, where), undefined);
    });
  }

  const { commands } = createProgram();

  it("lists every command", () => {
    const listed = [...read("docs/commands.md").matchAll(/^\| (`.*?) +\| /gm)].join();
    const missing = commands.filter(
      (command) => !new RegExp(`\`${command.name()}[ \`]`).test(listed),
    );
    assert.deepEqual(
      missing.map((command) => command.name()),
      [],
    );
  });

  it("uses only commands and flags that exist", () => {
    const calls = examplesIn("sh").flatMap(({ where, text }) =>
      [...text.replaceAll("\\\n", "").matchAll(/(?:^|[ (])k3span ([a-z-]+)([^\n;|&#)]*)/gm)].map(
        (match) => [where, ...match.slice(1)],
      ),
    );
    assert.ok(calls.length >= 10);
    for (const [where, name, rest] of calls) {
      const known = commands
        .find((command) => command.name() === name)
        ?.options.map(({ long }) => long);
      assert.ok(known, `${where}: no command ${name}`);
      for (const flag of rest.split(" -- ")[0].match(/(?<= )--[a-z0-9-]+/g) ?? [])
        assert.ok(known.includes(flag), `${where}: ${name} has no ${flag}`);
    }
  });
});
