import assert from "node:assert/strict";
import { join } from "node:path";
import { workloadsOf } from "../../../../../dist/automation/operations/workloads/workload-options.js";
import { renderWorkloads } from "../../../../../dist/core/manifests/render.js";
import { folderWith } from "../../../../support/files.mjs";

const spellings =
  "1.10 01234 1234e56 0x1F 1_000 1.0 +1 .5 0.00001 12345678901234567890 no On y".split(" ");

const configMap = (text) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndata:\n  text: |-\n    ${text}\n`;

/** `options` gets the function that gives a file's whole path. */
function stepsOf(files, options) {
  const folder = folderWith(files);
  const { spec, baseDir } = workloadsOf(options((name) => join(folder, name)));
  return renderWorkloads(spec, baseDir).steps;
}

const withValuesFile = (at) => ({ folder: at("in"), valuesFiles: [at("values.yaml")] });
const printed = (template, values) =>
  stepsOf({ "in/a.j2": configMap(template), "values.yaml": values }, withValuesFile)[0].object.data
    .text;

describe("values that YAML would spell differently", () => {
  it("print as typed from a values file, a secret one, a config file and a *.tmpl.yaml", () => {
    for (const typed of spellings) {
      const body = configMap(
        "app:{${ values.tag }$} {${ 'v' ~ values.tag }$} {${ [values.tag] | join }$}",
      );
      const files = {
        "in/a.j2": body,
        "values.yaml": `tag: ${typed}`,
        "config.yaml": `manifests: [{ path: in, wait: no, values: { tag: ${typed} } }]`,
        "named/.body": body,
        "named/a.tmpl.yaml": `define: [{ name: a, path: .body }]\napply: [{ name: a, values: { tag: ${typed} } }]`,
      };
      for (const options of [
        withValuesFile,
        (at) => ({ folder: at("in"), secretValuesFiles: [at("values.yaml")] }),
        (at) => ({ config: at("config.yaml") }),
        (at) => ({ folder: at("named") }),
      ])
        assert.equal(
          stepsOf(files, options)[0].object.data.text,
          `app:${typed} v${typed} ${typed}`,
        );
    }
  });

  it("are still flags and numbers in conditions and sums, and equal their text too", () => {
    const values = "enabled: no\nratio: 0.50\ntag: 1.10";
    const expressions = {
      "'on' if values.enabled else 'off'": "off",
      "values.enabled | bool": "False",
      "values.enabled | to_json": "false",
      "values.ratio * 4": "2.0",
      "values.ratio | to_json": "0.50",
      "values.tag == '1.10' and values.tag == 1.1": "True",
      "values.tag | to_yaml_str": "'1.10'",
      "'%s' % values.tag": "1.10",
      "values | to_nice_yaml | replace('\\n', ';')": "enabled: no;ratio: 0.50;tag: 1.10;",
    };
    for (const [expression, text] of Object.entries(expressions))
      assert.equal(printed(`{\${ ${expression} }$}`, values), text, expression);
  });

  it("keep their spelling as keys", () =>
    assert.equal(printed("{${ values | join(',') }$}", "on: 1\n1.10: 2"), "on,1.10"));

  it("are refused where JSON cannot hold the spelling", () =>
    assert.throws(
      () => printed("{${ values | to_json }$}", "db: { zip: 01234 }"),
      /values.yaml: db.zip would not arrive as it is typed. Put it in quotes/,
    ));

  it("stay secret", () => {
    const template = "{% if values.on %}a{% endif %}\n  pin: '{${ values.pin }$}'";
    const files = { "in/a.j2": configMap(template), "values.yaml": "on: yes\npin: 01234" };
    const [step] = stepsOf(files, (at) => ({
      folder: at("in"),
      secretValuesFiles: [at("values.yaml")],
    }));
    assert.deepEqual(step.secretFields, [
      ["data", "text"],
      ["data", "pin"],
    ]);
  });

  it("fail only the hook that reads one", () => {
    const hooked = (key) =>
      stepsOf(
        {
          "in/a.yaml": configMap("a"),
          "values.yaml": "enabled: no\ntag: 1.10",
          "hooks.js": `exports.transformers = [(it, { values }) => void (it.data.text = String(values.${key}))];`,
        },
        (at) => ({ ...withValuesFile(at), hooks: at("hooks.js") }),
      )[0].object.data.text;
    assert.equal(hooked("enabled"), "false");
    assert.throws(() => hooked("tag"), /values.yaml: tag would not arrive as it is typed/);
  });

  describe("for Helm", () => {
    const release = (keys, values = "") =>
      stepsOf(
        {
          "chart/Chart.yaml": "",
          "values.yaml": values,
          "config.yaml": `helm: { a: { chart: ./chart, ${keys} } }`,
        },
        (at) => ({ config: at("config.yaml") }),
      )[0];

    it("are refused with their file and key", () => {
      for (const typed of spellings.filter((it) => it !== "0.00001")) {
        const values = `{ image: { tag: ${typed} } }`;
        assert.throws(
          () => release(`values: ${values}`),
          /config.yaml: helm.a.values.image.tag would not/,
          typed,
        );
        assert.throws(() => release(`secretValues: ${values}`), /secretValues.image.tag would not/);
        assert.throws(
          () => release("valuesFiles: values.yaml", values),
          /values.yaml: image.tag would not/,
        );
      }
    });

    it("pass where they are surely a flag or a file's mode", () =>
      assert.deepEqual(
        release("values: { enabled: no, createRbac: yes, defaultMode: 0644, rate: 0.00001 }")
          .values,
        {
          enabled: false,
          createRbac: true,
          defaultMode: 420,
          rate: 0.00001,
        },
      ));
  });
});
