import assert from "node:assert/strict";
import { join } from "node:path";
import { inApplyOrder } from "../../../../dist/core/manifests/order.js";
import { readManifests } from "../../../../dist/core/manifests/read.js";
import { folderWith } from "../../../support/files.mjs";

const object = (kind, name, more = {}) =>
  JSON.stringify({ apiVersion: "v1", kind, metadata: { name }, ...more });
const read = (files) => readManifests([{ path: "." }], folderWith(files));
const ids = (files) => read(files).manifests.map(({ id }) => id);

describe("readManifests", () => {
  it("reads YAML and JSON at any depth, flattens lists, and skips what is no manifest", () => {
    const { manifests, notes } = read({
      "a.yaml": `\uFEFF---\r\n${object("Pod", "a")}\r\n---\r\n# nothing\r\n`,
      "deep/er/b.JSON": `{\n\t"apiVersion": "v1", "kind": "SecretList",\n\t"items": [{"metadata": {"name": "b"}}]\n}`,
      "empty.yml": "{ apiVersion: v1, kind: List, items: null }",
      "values.yaml": "replicas: 2",
      ".hidden/c.yaml": object("Pod", "c"),
      "README.md": "# Hello",
    });
    assert.deepEqual(
      manifests.map(({ id }) => id),
      ["Pod/a", "Secret/b"],
    );
    assert.match(
      notes.join("|"),
      /^[^|]*values.yaml:1 was skipped: it is not a Kubernetes object.$/,
    );
  });

  it("reads scalars as Kubernetes does", () => {
    const spec =
      "[0644, 0o644, 0x10, yes, Off, n, =, 1:30, 1e3, 1_000, 089, 2024-01-01, ~, 1.2.3, { <<: { a: 1 }, on: 2 }]";
    const [{ object: pod }] = read({
      "a.yaml": `{ apiVersion: v1, kind: Pod, metadata: { name: a }, spec: ${spec} }`,
    }).manifests;
    assert.deepEqual(pod.spec, [
      420,
      420,
      16,
      true,
      false,
      false,
      "=",
      "1:30",
      1000,
      1000,
      89,
      "2024-01-01",
      null,
      "1.2.3",
      { a: 1, true: 2 },
    ]);
  });

  it("takes an object for one, whatever namespace Kubernetes would ignore or imply", () => {
    const inNamespace = (kind, namespace) =>
      object(kind, "", { metadata: { name: "a", namespace } });
    const files = {
      "1.json": inNamespace("Pod", "default"),
      "2.json": inNamespace("Pod", "x"),
      "3.json": inNamespace("PersistentVolume", "x"),
    };
    assert.deepEqual(ids(files), ["Pod/a", "Pod/x/a", "PersistentVolume/a"]);
  });

  it("collapses a repeat, and names both files of a conflict", () => {
    assert.deepEqual(ids({ "a.yaml": object("Pod", "a"), "b.yaml": object("Pod", "a") }), [
      "Pod/a",
    ]);
    const conflict = {
      "a.yaml": object("Pod", "a"),
      "b.yaml": `\n${object("Pod", "a", { spec: {} })}`,
    };
    assert.throws(() => read(conflict), /b.yaml:2: Pod\/a is also in .*a.yaml:1/);
  });

  it("lists every bad file with its line, and quotes none", () => {
    const files = {
      "a.yaml": "kind: Secret\nkind: s3cret",
      "b.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {}",
      "c.yaml": "a:\n  b: 9007199254740993",
      "d.yaml": Buffer.from("\uFEFFkind: Pod", "utf16le"),
      "e.yaml": "apiVersion: v1\nmetadata: { name: a }",
    };
    const expected =
      /a.yaml:2: .*unique\n.*b.yaml:1: metadata.name is required\n.*c.yaml:2: .*too large.*\n.*d.yaml: is not UTF-8.*\n.*e.yaml:1: kind is required$/;
    assert.throws(
      () => read(files),
      ({ message }) => assert.match(message, expected) ?? !message.includes("s3cret"),
    );
  });

  it("takes a missing or empty folder for an error, not for an order to prune", () => {
    assert.throws(() => read({ "values.yaml": "a: 1" }), /holds no Kubernetes object/);
    assert.throws(() => readManifests([{ path: join(folderWith(), "gone") }], "."), /no such file/);
  });
});

describe("inApplyOrder", () => {
  it("puts Namespaces and CRDs before their users, whatever the files are called", () => {
    const { manifests } = read({
      "a.json": object("Goat", "", {
        apiVersion: "farm.example/v1",
        metadata: { name: "a", namespace: "barn" },
      }),
      "y.json": object("CustomResourceDefinition", "goats.farm.example", {
        apiVersion: "apiextensions.k8s.io/v1",
        spec: { group: "farm.example", names: { kind: "Goat" } },
      }),
      "z.json": object("Namespace", "barn"),
    });
    const crd = "CustomResourceDefinition.apiextensions.k8s.io/goats.farm.example";
    assert.deepEqual(
      inApplyOrder(manifests).map(({ id, needs }) => [id, needs]),
      [
        [crd, []],
        ["Namespace/barn", []],
        ["Goat.farm.example/barn/a", ["Namespace/barn", crd]],
      ],
    );
  });
});
