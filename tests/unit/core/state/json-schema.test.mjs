import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { parse } from "yaml";
import { ClusterManager } from "../../../../dist/automation/index.js";
import { specSchema } from "../../../../dist/core/spec/schema.js";
import { stackFileSchema } from "../../../../dist/core/state/json-schema.js";
import { folderWith } from "../../../support/files.mjs";

describe("the JSON Schema of a stack file", () => {
  let validate;
  const withNode = (main) => ({ config: { "k3span:nodes": { main } } });
  before(
    () =>
      (validate = new Ajv({ unknownFormats: "ignore", logger: false }).compile(stackFileSchema())),
  );

  it("accepts edge and cloud nodes, secrets, and other packages' keys", () => {
    for (const file of [
      withNode({ role: "master", host: "198.51.100.1", ssh: { key: { secure: "v1:abc" } } }),
      withNode({ role: "worker", cloud: "aws", instanceType: "t3.medium", count: 2 }),
      { encryptionsalt: "v1:abc", config: { "aws:profile": "lab" } },
    ])
      assert.ok(validate(file), JSON.stringify(validate.errors));
  });

  it("rejects a misspelt key, and another cloud's", () => {
    assert.ok(!validate({ config: { "k3span:node": {} } }));
    assert.ok(!validate(withNode({ role: "master", host: "198.51.100.1", lables: {} })));
    assert.ok(!validate(withNode({ role: "master", cloud: "aws", flavor: "m1.large" })));
  });

  it("offers the roles", () => {
    assert.ok(JSON.stringify(stackFileSchema()).includes('"examples":["master","ha","worker"]'));
  });

  it("agrees with the spec on what init writes, with its examples switched on", async () => {
    const manager = new ClusterManager({ dir: folderWith(), home: folderWith() });
    const { file, schemaFile } = await manager.init({ cluster: "farm" });
    const stack = parse(
      readFileSync(file, "utf8").replace(/# (?=(k3span:|config:|barn:|batch:| {2}- ))/g, ""),
    );
    assert.ok(validate(stack), JSON.stringify(validate.errors));
    const keys = Object.entries(stack.config).map(([key, value]) => [
      key.replace("k3span:", ""),
      value,
    ]);
    assert.deepEqual(Object.keys(specSchema.parse(Object.fromEntries(keys)).nodes), [
      "main",
      "barn",
      "batch",
    ]);
    assert.deepEqual(
      JSON.parse(readFileSync(schemaFile, "utf8")),
      JSON.parse(JSON.stringify(manager.schema())),
    );
    await assert.rejects(manager.init({ cluster: "farm" }), { code: "refused" });
  });
});
