import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { createProgram } from "../../dist/automation/cli/main.js";
import { definitionsSchema } from "../../dist/core/manifests/templates/definitions.js";
import { check } from "../../dist/core/spec/parse.js";
import { specSchema } from "../../dist/core/spec/schema.js";
import {
  manifestFolderSchema,
  workloadStackSchema,
} from "../../dist/core/spec/workload-schemas.js";
import { currentPage } from "../docs/configuration.mjs";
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

/** The schema that an example is of, and the example with what it leaves out. */
function subjectOf(example, where) {
  const keys = Object.entries(example.config ?? example)
    .filter(([key]) => key.startsWith("k3span:"))
    .map(([key, value]) => [key.slice("k3span:".length), value]);
  const spec = Object.fromEntries(keys);
  if (keys.length > 0) return [spec.cluster ? workloadStackSchema : specSchema, spec];
  if (example.define) return [definitionsSchema, example];
  if (where.includes("workloads.md")) return [manifestFolderSchema, { path: ".", ...example }];
  if (where.includes("adoption.md")) {
    const nodes = Object.entries(example.nodes).map(([name, it]) => [name, { role: "ha", ...it }]);
    return [specSchema, { ...example, nodes: Object.fromEntries(nodes) }];
  }
  if (Object.values(example).every((it) => it?.role)) return [specSchema, { nodes: example }];
  const cloud = /clouds\/([a-z]+)\.md/.exec(where)?.[1];
  const { name = "node", ...node } = example;
  return [
    specSchema,
    example.nodes ? example : { nodes: { [name]: { role: "worker", cloud, ...node } } },
  ];
}

describe("the manual", function () {
  this.timeout(60_000);

  it("has the schema's keys in its tables (else: npm run update:docs)", async () =>
    assert.equal(read("docs/configuration.md"), await currentPage()));

  const yamlExamples = examplesIn("yaml");
  const decrypted = (_, value) => (value?.secure === undefined ? value : "secret");

  it("has examples to check", () => assert.ok(yamlExamples.length >= 5));

  for (const { where, text } of yamlExamples) {
    it(`has a valid example at ${where}`, () => {
      const example = parse(text, decrypted);
      if (example.apiVersion) assert.ok(example.kind && example.metadata.name);
      else assert.equal(check(...subjectOf(example, where)).problems, undefined);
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
