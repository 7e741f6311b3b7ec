import assert from "node:assert/strict";
import { symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../../../support/files.mjs";
import { idsOf, object, objectsOf, renderFolder } from "../../support/workloads.mjs";

describe("reading a folder", () => {
  it("reads YAML and JSON at any depth, flattens lists, and skips what is no manifest", () => {
    const { steps, notes } = renderFolder({
      "a.yaml": `\uFEFF---\r\n${object("ConfigMap", "a")}\r\n---\r\n# nothing\r\n`,
      "deep/er/b.JSON": `{\n\t"apiVersion": "v1", "kind": "SecretList",\n\t"items": [{"metadata": {"name": "b"}}]\n}`,
      "empty.yml": "{ apiVersion: v1, kind: List, items: null }",
      "lines.json": `${object("ConfigMap", "c")}\n${object("ConfigMap", "d")}\n`,
      "powershell.yaml": Buffer.from(`\uFEFF${object("ConfigMap", "é")}`, "utf16le"),
      "values.yaml": "replicas: 2\nkind: Deployment",
      "forgotten.yaml.bak": object("Pod", "e"),
      "chart/Chart.yaml": "name: chart",
      "chart/templates/a.yaml": "{{- if .Values.a }}",
      ".hidden/c.yaml": object("Pod", "c"),
      "README.md": "# Hello",
    });
    assert.deepEqual(
      steps.map(({ id }) => id),
      ["ConfigMap/a", "ConfigMap/c", "ConfigMap/d", "ConfigMap/é", "Secret/b"],
    );
    assert.equal(notes.length, 3);
    assert.match(
      notes.join("|"),
      /skipped forgotten.yaml.bak, .*values.yaml:1 was skipped: it is not a Kubernetes object.*chart was skipped: it is a Helm chart/,
    );
  });

  it("leaves what looks like a template as it is", () => {
    const data = { a: "{{ .x }} ${y} ${#z[@]} {% if %} {${ values.a }$}" };
    assert.deepEqual(objectsOf({ "a.json": object("ConfigMap", "a", { data }) })[0].data, data);
  });

  it("takes include and exclude as .gitignore would", () => {
    const names = ["a", "old/b", "sub/a", "sub/old/c", "sub/d"];
    const files = Object.fromEntries(
      names.map((name) => [`${name}.yaml`, object("Pod", name.replaceAll("/", "-"))]),
    );
    const read = (keys) => idsOf(files, keys).join(" ").replaceAll("Pod/", "");
    assert.equal(read({ exclude: "old" }), "a sub-a sub-d");
    assert.equal(read({ exclude: ["./old/", "d.*"] }), "a sub-a sub-old-c");
    assert.equal(read({ include: "a.yaml" }), "a sub-a");
    assert.equal(read({ include: "sub", exclude: "sub/old" }), "sub-a sub-d");
    assert.equal(read({ exclude: "*/**/*.yaml" }), "a");
  });

  it("follows links, but not in circles", () => {
    const path = folderWith({ "sub/a.yaml": object("Pod", "a") });
    symlinkSync("..", join(path, "sub/up"));
    symlinkSync(folderWith({ "b.yaml": object("Pod", "b") }), join(path, "linked"));
    assert.deepEqual(idsOf({}, { path }), ["Pod/b", "Pod/a"]);
  });

  it("takes an object for one, whatever namespace Kubernetes would ignore or imply", () => {
    const files = {
      "1.json": object("ConfigMap", "default/a"),
      "2.json": object("ConfigMap", "x/a"),
      "3.json": object("PersistentVolume", "x/a"),
      "4.json": object("ConfigMap", "a"),
    };
    assert.deepEqual(idsOf(files), ["ConfigMap/a", "ConfigMap/x/a", "PersistentVolume/a"]);
  });

  it("puts objects without a namespace into the folder's, and makes it on request", () => {
    const files = {
      "1.json": object("ConfigMap", "a"),
      "2.json": object("ConfigMap", "own/b"),
      "3.json": object("rbac.authorization.k8s.io/v1 ClusterRole", "c"),
    };
    const namespaces = (keys) => objectsOf(files, keys).map(({ metadata }) => metadata.namespace);
    assert.deepEqual(namespaces({ namespace: "shop" }), ["shop", "own", undefined]);
    assert.equal(idsOf(files, { namespace: "shop", createNamespace: true })[0], "Namespace/shop");
    assert.throws(() => idsOf(files, { createNamespace: true }), /needs a namespace/);
  });

  it("collapses a repeat, and names both files of a conflict", () => {
    const pod = object("Pod", "a");
    assert.deepEqual(idsOf({ "a.yaml": pod, "b.yaml": pod }), ["Pod/a"]);
    const conflict = { "a.yaml": pod, "b.yaml": `\n${object("Pod", "a", { spec: {} })}` };
    assert.throws(() => idsOf(conflict), /b.yaml:2: Pod\/a is also in .*a.yaml:1/);
  });

  it("lists every bad file with its line, and quotes none", () => {
    const files = {
      "a.yaml": "kind: Secret\nkind: s3cret",
      "b.yaml": "# A pod\n---\napiVersion: v1\nkind: Pod\nmetadata: {}",
      "c.yaml": "a:\n  b: 9007199254740993",
      "d.yaml": Buffer.from("kind: Café", "latin1"),
      "e.yaml": "apiVersion: v1\nmetadata: { name: a }",
      "f.yaml": "a: 1\n---\nb: 2\nc: *s3cret",
      "g.yaml": "apiVersion: v1\nkind: Pod\nmetadata: { name: a, labels: { on: 1.10 } }",
      "h.json": `[${object("Pod", "a")}]`,
    };
    const expected = [
      /a.yaml:2: duplicated mapping key/,
      /b.yaml:3: metadata.name is required/,
      /c.yaml:1: a.b is too large/,
      /d.yaml: is not UTF-8/,
      /e.yaml:1: kind is required/,
      /f.yaml:4: unidentified alias/,
      /g.yaml:1: metadata.labels.true expected text; put it in quotes/,
      /h.json:1: is a bare list/,
    ];
    assert.throws(
      () => idsOf(files),
      ({ message }) => {
        for (const pattern of expected) assert.match(message, pattern);
        return !message.includes("s3cret");
      },
    );
  });

  it("refuses patch directives, and points to patches", () => {
    for (const spec of [
      { containers: [{ $patch: "delete" }] },
      { "$deleteFromPrimitiveList/a": [] },
    ])
      assert.throws(
        () => idsOf({ "a.json": object("Pod", "a", { spec }) }),
        /a.json:1: spec\.\S*\$\w+\S* is a patch directive.*patches/,
      );
  });

  it("takes a missing or empty folder for an error, not for an order to prune", () => {
    assert.throws(() => idsOf({ "values.yaml": "a: 1" }), /holds no Kubernetes object/);
    assert.throws(() => idsOf({ "a.json": object("Pod", "a") }, { exclude: "*" }), /holds no/);
    assert.throws(() => idsOf({ "Chart.yaml": "name: a" }), /is a Helm chart/);
    assert.throws(() => idsOf({}, { path: "gone" }), /gone: no such file or folder/);
  });

  it("refuses a file past the limit without reading it", () => {
    const path = folderWith({ "a.yaml": "" });
    truncateSync(join(path, "a.yaml"), 5 * 2 ** 30);
    assert.throws(() => idsOf({}, { path }), /a.yaml: is larger than 32 MiB/);
  });

  it("says what a kustomization needs", () => {
    const { PATH } = process.env;
    process.env.PATH = folderWith();
    try {
      assert.throws(
        () => idsOf({ "kustomization.yaml": "resources: []" }),
        /kustomization.yaml: needs kustomize or kubectl/,
      );
    } finally {
      process.env.PATH = PATH;
    }
    const files = { "kustomization.yaml": "resources: []", "a.json": object("Pod", "a") };
    assert.deepEqual(idsOf(files, { exclude: "kustomization.yaml" }), ["Pod/a"]);
  });
});
