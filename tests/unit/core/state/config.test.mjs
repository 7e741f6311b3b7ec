import assert from "node:assert/strict";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { specFromConfig } from "../../../../dist/core/state/config.js";
import { problemsOf } from "../../support/problems.mjs";
import { edge, privateKey } from "../../support/records.mjs";

describe("a stack's config", () => {
  it("gives the project's keys alone, with objects parsed and text as text", () => {
    const config = { "k3span:reach": "private", "k3span:ssh": '{"user":"007"}', "aws:region": "x" };
    assert.deepEqual(specFromConfig(config, "k3span"), { reach: "private", ssh: { user: "007" } });
    assert.equal(specFromConfig({ "aws:region": "x" }, "k3span"), undefined);
  });

  it("takes a key from the environment, and names a variable that is not set", () => {
    const spec = { ssh: { keyEnv: "K3SPAN_TEST_KEY" }, nodes: { main: edge("master", 1) } };
    assert.match(
      problemsOf(() => checkSpec(spec, "/"))["ssh.keyEnv"],
      /K3SPAN_TEST_KEY is not set/,
    );
    process.env.K3SPAN_TEST_KEY = privateKey.trim();
    assert.deepEqual(checkSpec(spec, "/").ssh, { key: privateKey });
    delete process.env.K3SPAN_TEST_KEY;
  });

  it("says what joining a foreign server lacks", () => {
    const spec = {
      join: { host: "198.51.100.9" },
      nodes: { main: edge("master", 1) },
      manifests: [{ path: "." }],
    };
    assert.deepEqual(Object.keys(problemsOf(() => checkSpec(spec, "/"))), [
      "join.token",
      "join.ssh",
      "nodes.main.role",
    ]);
  });
});
