import assert from "node:assert/strict";
import fc from "fast-check";
import { Renderer } from "../../../../dist/core/manifests/templates/render.js";
import { parseDocuments } from "../../../../dist/core/manifests/yaml.js";
import { folderWith } from "../../../support/files.mjs";
import { objectsOf, renderFolder } from "../../support/workloads.mjs";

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
const renderer = new Renderer(folderWith({}));
const render = (text, own = values) => renderer.render(text, { values: own });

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
    // Ansible's.
    "{${ ['yes', 'On', 'TRUE', '1', 1, true, 'no', '', 0, 2] | map('bool') | map('int') | join }$}":
      "1111110000",
    "{${ 'é!' | b64encode }$} {${ 'w6kh' | b64decode }$}": "w6kh é!",
    "{${ 'a' | hash }$}": "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8",
    "{${ 'a' | hash('md5') }$} {${ ('a' | hash(hashtype='sha256'))[:8] }$}":
      "0cc175b9c0f1b6a831c399e269772661 ca978112",
    "{${ {'b': [1, 2.0], 'a': {'c': 'no', 'd': none}} | to_nice_yaml }$}":
      "a:\n    c: 'no'\n    d: null\nb:\n- 1\n- 2.0\n",
    "{${ {'b': [{'x': 1, 'z': 'é'}], 'a': 1} | to_nice_yaml(indent=2, sort_keys=false) }$}":
      "b:\n- x: 1\n  z: é\na: 1\n",
    [String.raw`{${"$"}{ 'v1.2' | regex_replace('^v(\\d+)\\.(?P<minor>\\d+)$', '\\g<minor>-\\1$&') }$}`]:
      "2-1$&",
    [String.raw`{${"$"}{ 'é_1 b-c' | regex_replace('[^\w\-]') | regex_replace('\\b\w', 'x', count=1) }$}`]:
      "x_1b-c",
    [String.raw`{${"$"}{ 'A\na\n' | regex_replace('^a$', '{b}', ignorecase=true, multiline=true) }$}`]:
      "{b}\n{b}\n",
    [String.raw`{${"$"}{ 'a{B}\n' | regex_replace('(?i){b}$', '') }$}`]: "a\n",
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
    "\n{${ 1 | nope }$}": [2, /there is no filter nope/],
    "\n\n{% iff %}\n": [3, /there is no tag iff/],
    "\n{% include 'a' %}\n\n": [2, /there is no template a/],
    "a\n{% if 1 %}\n\n": [2, /this block has no endif/],
    "\n{${ 1 }}\n\n": [2, /has no }\$}/],
    "\n${#list[@]}\n": [2, /inside {% raw %}/],
    "{% if false %}\n{% elif nope %}{% endif %}": [2, /nope is undefined/],
    "{${ 'a' | lowr }$}": [1, /Did you mean "lower"/],
    "{${ 'a!' | b64decode }$}": [1, /not Base64/],
    "{${ 'a' | regex_replace('(') }$}": [1, /the pattern is not valid/],
    "{${ 'a' * 10 ** 9 }$}": [1, /32 MiB/],
    "{${ 'a' | center(10 ** 9) }$}": [1, /32 MiB/],
    "{${ [1] * 10 ** 9 }$}": [1, /steps/],
    "{${ 9 ** (9 ** 9) }$}": [1, /too large/],
    "{${ 1 | to_yaml }$}": [1, /the argument level_indent is missing/],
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

  it("include any name that ends in .j2", () => {
    assert.deepEqual(names({ "web.j2": map("{${ 'web' }$}") }), ["web"]);
  });

  it("include and import files from the folder or from beside them, which are then no manifests", () => {
    const files = {
      "macros.j2": "{% macro name(n) %}{${ values.site }$}-{${ n }$}{% endmacro %}",
      "sub/all.j2": `{% from 'macros.j2' import name %}
{% for n in [1, 2] %}---\n{% include 'map.yaml.j2' %}\n{% endfor %}
{% if false %}{% include 'off.yaml' %}{% endif %}`,
      "sub/map.yaml.j2": map("{${ name(n) }$}"),
      "off.yaml": map("switched-off"),
    };
    const { steps, notes } = renderFolder(files, { values: { site: "barn" } });
    assert.deepEqual(
      steps.map(({ id }) => id),
      ["ConfigMap/barn-1", "ConfigMap/barn-2"],
    );
    assert.match(notes[0], /off.yaml is not applied by itself, since it is a part of \S+all.j2/);
  });

  it("name the included file that has the mistake, for each that includes it", () => {
    const files = {
      "a.j2": "{% include '.b' %}",
      ".b": "\n\n{${ nope }$}",
      "c.j2": "{% include '.d' %}",
      ".d": "\n{% iff %}",
    };
    assert.throws(() => names(files), /\.b:3: nope is undefined\n.*\.d:2: there is no tag iff$/);
  });

  it("cannot change the values that the next one sees", () => {
    const change = "{% set _ = values.list.append(1) %}";
    const files = {
      "a.j2": change + map("a{${ values.list | length }$}"),
      "b.j2": change + map("b{${ values.list | length }$}"),
    };
    assert.deepEqual(names(files, { values: { list: [] } }), ["a1", "b1"]);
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
