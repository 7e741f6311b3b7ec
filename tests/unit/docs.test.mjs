import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { createProgram } from "../../dist/automation/cli/main.js";
import { clusterFacts } from "../../dist/core/manifests/facts.js";
import { renderWorkloads } from "../../dist/core/manifests/render.js";
import { checkSpec } from "../../dist/core/spec/check.js";
import { definitionsSchema } from "../../dist/core/manifests/templates/definitions.js";
import { check } from "../../dist/core/spec/parse.js";
import { specSchema } from "../../dist/core/spec/schema.js";
import {
  manifestFolderSchema,
  workloadStackSchema,
} from "../../dist/core/spec/workload-schemas.js";
import { currentPage } from "../docs/configuration.mjs";
import { declaredMethods } from "../docs/methods.mjs";
import { blocksOf, blocksUnder, pages, read } from "../docs/pages.mjs";
import { checkout, folderWith } from "../support/files.mjs";

const examplesIn = (language) =>
  pages.flatMap(blocksOf).filter((block) => block.language === language);

/** As GitHub makes them from the headings. */
const anchorsOf = (page) =>
  [
    ...read(page)
      .replace(/^```[^]*?^```/gm, "")
      .matchAll(/^#+ (.*)/gm),
  ].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

/** The schema that an example is of, and the example with what it leaves out. */
function subjectOf(example, where) {
  const keys = Object.entries(example.config ?? example)
    .filter(([key]) => key.startsWith("k3span:"))
    .map(([key, value]) => [key.slice("k3span:".length), value]);
  const spec = Object.fromEntries(keys);
  if (keys.length > 0) return [spec.cluster ? workloadStackSchema : specSchema, spec];
  if (example.define) return [definitionsSchema, example];
  if (example.patches) return [manifestFolderSchema, { path: ".", ...example }];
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

  for (const { where, text, file } of yamlExamples) {
    it(`has a valid example at ${where}`, () => {
      const example = parse(text, decrypted);
      if (example.apiVersion) assert.ok(example.kind && example.metadata.name);
      else if (file === "Pulumi.yaml") assert.deepEqual(Object.keys(example), ["name", "runtime"]);
      else assert.equal(check(...subjectOf(example, where)).problems, undefined);
    });
  }

  it("links only to files and headings that exist", () => {
    const broken = [...pages, "CHANGELOG.md"].flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
        .filter(([, file, anchor]) => {
          const target = file ? join(dirname(page), file) : page;
          return (
            !existsSync(join(checkout, target)) || (anchor && !anchorsOf(target).includes(anchor))
          );
        })
        .map(([link]) => `${page}: ${link}`),
    );
    assert.deepEqual(broken, []);
  });

  it("has a template that gives what it says", async () => {
    const [{ text }] = examplesIn("jinja");
    const folder = folderWith({ "offer.yaml.j2": text });
    const nodes = { main: { role: "master", host: "198.51.100.10" } };
    const spec = checkSpec({ nodes, manifests: [{ path: ".", values: { offer: "no" } }] }, folder);
    const rendered = await renderWorkloads(spec, folder, () => clusterFacts("farm", spec));
    assert.match(JSON.stringify(rendered), /"data":\{"text":"no","main":"198.51.100.10"\}/);
  });

  it("gives the signature of every method of ClusterManager", () => {
    const declared = declaredMethods();
    const [{ text }] = blocksUnder("docs/library.md", "Methods");
    const shown = [...text.matchAll(/^(\w+)\((?:\{ (.*) \})?\): (\S+)/gm)];
    assert.deepEqual(shown.map(([, name]) => name).sort(), Object.keys(declared).sort());
    for (const [, name, list, result] of shown) {
      const { options, ...method } = declared[name];
      const given = list?.split(", ") ?? [];
      const unknown = given.filter((option) => !options.includes(option));
      const missing = options.filter((option) => !option.endsWith("?") && !given.includes(option));
      assert.deepEqual([name, result, unknown, missing], [name, method.result, [], []]);
    }
  });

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
