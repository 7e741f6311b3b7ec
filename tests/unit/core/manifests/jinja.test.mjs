// k3span's templates beside Jinja2's: each gives the same text, or an error.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { filterNames } from "../../../../dist/core/manifests/templates/filters/registry.js";
import { Renderer } from "../../../../dist/core/manifests/templates/render.js";
import { folderWith } from "../../../support/files.mjs";

const python = "/usr/bin/python3";
const beside = (name) => fileURLToPath(new URL(`jinja/${name}`, import.meta.url));

const values = {
  nothing: null,
  tls: false,
  count: 3,
  empty: [],
  text: "hello world",
  long: "the quick brown fox jumps over the lazy dog",
  lines: "a\n\n b\n",
  list: [3, 1, 4, 1, 5],
  map: { z: "é", a: [1, true, 0.5] },
  ports: { https: 443, http: 80 },
  db: { host: "pg", port: 5432 },
  nodes: [
    { name: "a", role: "master", cpu: 4, labels: { site: "shed" } },
    { name: "b", role: "worker", cpu: 2, labels: { site: "barn" }, gpu: true },
    { name: "c", role: "worker", cpu: 8, labels: { site: "barn" } },
  ],
};

const files = {
  "part.txt": "{% set inPart = 1 %}{${ values.count }$}{${ who | default('nobody') }$}\n",
  "sub/nested.txt": "a\n{% include 'part.txt' %}\n",
  "macros.j2": `{% set registry = 'r' %}{% set _private = 1 %}
{% macro image(name, tag=values.count) %}{\${ registry }$}/{\${ name }$}:{\${ tag }$}{% endmacro %}
{% macro greet() %}{\${ who is defined }$}{% endmacro %}`,
};

const printing = (expression) => `{\${ ${expression} }$}`;

function compare(templates) {
  const input = JSON.stringify({ templates, values, files });
  const theirs = JSON.parse(execFileSync(python, [beside("render.py")], { input, maxBuffer: 1e8 }));
  const renderer = new Renderer(folderWith(files));
  return templates.map((template, index) => {
    const jinja = theirs[index].text;
    try {
      return { template, jinja, own: renderer.render(template, { values }) };
    } catch (error) {
      return { template, jinja, error: error.message };
    }
  });
}

const silentDifferences = (results) =>
  results.filter(({ own, jinja }) => own !== undefined && own !== jinja);

const hasJinja = spawnSync(python, ["-c", "import jinja2"]).status === 0;
const title = "templates beside Jinja2";

(hasJinja ? describe : describe.skip)(hasJinja ? title : `${title} (needs python3-jinja2)`, () => {
  it("give its result for at least 95% of everyday cases, and an error for the rest", () => {
    const templates = readFileSync(beside("everyday.txt"), "utf8")
      .split("\n")
      .filter((line) => line && !line.startsWith("#"))
      .map((line) =>
        line.startsWith("> ") ? line.slice(2).replaceAll("⏎", "\n") : printing(line),
      );
    const results = compare(templates);
    assert.deepEqual(silentDifferences(results), []);
    const valid = results.filter(({ jinja }) => jinja !== undefined);
    const refused = valid.filter(({ error }) => error);
    assert.ok(valid.length > 300);
    assert.ok(refused.length <= valid.length * 0.05, JSON.stringify(refused, null, 2));
  });

  it("never differ in silence, whatever kind of value meets whatever operator or filter", () => {
    const operands =
      `none|true|0|-3|2|2.5|-0.5|4.0|''|'a B'|'12'|'%s'|[]|[2, 1]|['b', 'A']|(1, 2)|{}|values.ports|values.nope`.split(
        "|",
      );
    const operators = "+,-,*,/,//,%,**,~,==,!=,<,>=,in,and,or".split(",");
    const notJinjas = /^(to_|b64|bool$|hash$|regex_)/;
    const filters = filterNames.filter((name) => !notJinjas.test(name));
    const expressions = operands.flatMap((a) => [
      ...operators.flatMap((operator) => operands.map((b) => `(${a}) ${operator} (${b})`)),
      ...filters.flatMap((name) => ["", "(2)", "('a')"].map((args) => `(${a}) | ${name}${args}`)),
      ...["[0]", "[-1]", "[1:]", ".http"].map((lookup) => `(${a})${lookup}`),
    ]);
    assert.deepEqual(silentDifferences(compare(expressions.map(printing))), []);
  }).timeout(60_000);
});
