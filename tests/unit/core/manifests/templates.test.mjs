import assert from "node:assert/strict";
import fc from "fast-check";
import { renderTemplate } from "../../../../dist/core/manifests/templates/render.js";
import { parseDocuments } from "../../../../dist/core/manifests/yaml.js";
import { objectsOf } from "../../support/workloads.mjs";

const values = {
  nothing: null,
  empty: [],
  map: { z: "é", a: [1, true] },
  nodes: [
    { name: "a", role: "master" },
    { name: "b", role: "worker" },
    { name: "c", role: "worker" },
  ],
};
const render = (text, own = values) => renderTemplate(text, { values: structuredClone(own) });

describe("the template language", () => {
  // Each result is Jinja's.
  const cases = {
    "{{ x }} ${x} {${ 1 + 1 }$}{# no #}\n": "{{ x }} ${x} 2\n",
    "a {${- 1 -}$} b": "a1b",
    "{% raw %}{${ a }$} {# b{% endraw %}": "{${ a }$} {# b",
    "{${ True }$} {${ values.nothing }$} {${ [{'x': 10}] }$}": "True None [{'x': 10}]",
    "{${ a.b | default(3) }$} {${ values.nothing | default(3) }$} {${ '' | d(4, true) }$}":
      "3 None 4",
    "{% if values.empty %}a{% elif not {} %}b{% endif %}": "b",
    "{${ values.empty or 'x' }$} {${ 1 and 2 }$} {${ 'y' if values.empty else 'n' }$}": "x 2 n",
    "{% if values.no is defined and values.no %}a{% endif %}{${ values.no is not defined }$}":
      "True",
    "{% for k, v in values.map.items() %}{${ k }$}{% endfor %}{% for k in values.map %}{${ k }$}{% endfor %}":
      "zaza",
    "{% for n in values.nodes if n.role == 'worker' %}{${ n.name }$}{${ ',' if not loop.last else '' }$}{% endfor %}":
      "b,c",
    "{% for n in values.empty %}a{% else %}b{% endfor %}": "b",
    "{${ values.nodes | selectattr('role', 'eq', 'worker') | map(attribute='name') | join('+') }$}":
      "b+c",
    "{% set s = namespace(n=0) %}{% for i in range(1, 4) %}{% set s.n = s.n + i %}{% endfor %}{${ s.n }$}":
      "6",
    "{${ [1] + [2] }$} {${ 'a' ~ 1 }$} {${ 1 == '1' }$} {${ [1] == [1] }$} {${ 'z' in values.map }$} {${ 3 not in [3] }$}":
      "[1, 2] a1 False True True False",
    "{% macro tag(a, b='x') %}{${ a }$}:{${ b }$}{% endmacro %}{${ tag(1) }$} {${ tag(1, b=2) | upper }$}":
      "1:x 1:2",
    "{% set text %}a{${ 1 }$}{% endset %}{${ text }$} {${ values.nodes[-1].name }$} {${ 'a.b'.split('.')[0] }$}":
      "a1 c a",
    "{${ 'a\\nb' | indent(2) }$} {${ values.nodes | length }$} {${ '3' | int + 1 }$}": "a\n  b 3 4",
    "{${ values.map | to_json }$}": '{"z": "\\u00e9", "a": [1, true]}',
    "{${ 'yes' | to_yaml_str }$}": "'yes'",
    "{${ {'a': 'x'} | to_json_yaml_str }$}": `'{"a": "x"}'`,
    "{${ '  a\\n   b\\n' | to_yaml_str_block }$}": "|+2\n      a\n       b\n",
    "{${ {'a': 1} | to_json_yaml_str_block(indent=0, pretty_indent=1) }$}": '|+1\n {\n  "a": 1\n }',
    "{${ values.map | to_yaml(2, 2) }$}": "\n  a:\n    - 1\n    - true\n  z: é\n",
  };
  for (const [template, expected] of Object.entries(cases)) {
    it(`renders ${JSON.stringify(template)}`, () => assert.equal(render(template), expected));
  }

  const errors = {
    "\n{${ nope }$}": [2, /^nope is undefined/],
    "{${ values.map.nope.deeper }$}": [1, /^values.map.nope is undefined/],
    "a\n\n{% if values.nope %}{% endif %}": [3, /values.nope is undefined/],
    "{% for a in nope %}{% endfor %}": [1, /nope is undefined/],
    "{${ [values.nope] | to_json }$}": [1, /values.nope is undefined/],
    "{${ nope | upper }$}": [1, /nope is undefined/],
    "{${ 1 < nope }$}": [1, /nope is undefined/],
    "{${ values.constructor }$}": [1, /values.constructor is undefined/],
    "\n{${ 1 | nope }$}": [2, /filter not found: nope/],
    "\n\n{% iff %}\n": [3, /unknown block tag: iff/],
    "\n{% include 'a' %}\n\n": [2, /cannot load others/],
    "{${ 1 | to_yaml }$}": [1, /needs level_indent/],
    "{% for a in range(1000000000) %}{% endfor %}": [1, /over 1000000 steps/],
    "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}": [1, /steps/],
    "{% set s = namespace(a='a') %}{% for i in range(60) %}{% set s.a = s.a ~ s.a %}{% endfor %}": [
      1,
      /32 MiB/,
    ],
    [`{% for a in range(99999) %}${"a".repeat(999)}{% endfor %}`]: [1, /32 MiB/],
    "{% macro m() %}{${ m() }$}{% endmacro %}{${ m() }$}": [1, /call stack/],
  };
  for (const [template, [line, message]] of Object.entries(errors)) {
    it(`refuses ${JSON.stringify(template.slice(0, 70))}`, () =>
      assert.throws(() => render(template), { line, message }));
  }

  it("passes any text through to_json and to_yaml_str unchanged, and never runs it", () => {
    const text = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.string(),
      fc.constantFrom("{${ 1 }$}", "{% if %}", "no", "0644", "a: b # c", "it's"),
    );
    fc.assert(
      fc.property(text, (a) => {
        const yaml = render("j: {${ values.a | to_json }$}\ns: {${ values.a | to_yaml_str }$}", {
          a,
        });
        assert.deepEqual(parseDocuments(yaml)[0].value, { j: a, s: a });
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});

describe("templates in a folder", () => {
  const map = (data) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${data} }\n`;
  const names = (...args) => objectsOf(...args).map(({ metadata }) => metadata.name);

  it("are switched on by a file's name, or for the folder", () => {
    const files = { "a.yaml.j2": map("{${ values.a }$}"), "b.yaml": map("'b{${ values.a }$}'") };
    assert.deepEqual(names(files, { values: { a: "x" } }), ["x", "b{${ values.a }$}"]);
    assert.deepEqual(names(files, { values: { a: "x" }, template: true }), ["x", "bx"]);
  });

  it("see the cluster's facts, where a cluster is named", () => {
    const files = { "a.yaml.j2": map("{${ cluster.name }$}-{${ cluster.nodes[0].name }$}") };
    assert.deepEqual(names(files, {}, { name: "farm", nodes: [{ name: "barn" }] }), ["farm-barn"]);
    assert.throws(
      () => names(files),
      /a.yaml.j2:3: cluster is undefined, since no cluster is named/,
    );
  });

  it("are defined and applied by *.tmpl.yaml, with defaults under the values", () => {
    const files = {
      "a.tmpl.yaml": `
apply:
  - { name: map }
  - { name: map, values: { first: "{\${ values.site }$}2" } }
define:
  - { name: map, path: body.yaml, defaults: { first: one, last: "{\${ values.first }$}s", site: x } }`,
      "body.yaml": map("{${ values.first }$}-{${ values.last }$}-{${ values.site }$}"),
      "sub/b.tmpl.yml": "apply: [{ name: map, values: { last: z } }]",
    };
    assert.deepEqual(names(files, { values: { site: "barn" } }), [
      "one-ones-barn",
      "barn2-barn2s-barn",
      "one-z-barn",
    ]);
  });

  it("name the file and line of each mistake", () => {
    const files = {
      "a.tmpl.yaml":
        "define: [{ name: map, path: .body }]\n---\ndefine: [{ name: map, path: .body }]",
      "b.tmpl.yaml": "apply: [{ name: mpa }]\n---\napply: [{ name: map }]\n---\naply: []",
      ".body": map("{${ values.name }$}"),
      "c.yaml.j2": "{% if true %}\na: 1\na: 2{% endif %}",
    };
    const expected = [
      /a.tmpl.yaml:3: the template map is defined in .*a.tmpl.yaml:1 already/,
      /b.tmpl.yaml:1: no template mpa has been defined before this. Did you mean "map"/,
      /\.body:3: values.name is undefined/,
      /b.tmpl.yaml:5: aply unknown key/,
      /c.yaml.j2:3 \(as rendered\): duplicated/,
    ];
    for (const pattern of expected) assert.throws(() => names(files), pattern);
  });
});
