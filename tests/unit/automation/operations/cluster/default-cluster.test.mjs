import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { ClusterManager } from "../../../../../dist/automation/index.js";
import { folderWith } from "../../../../support/files.mjs";

describe("the default cluster", () => {
  const dir = folderWith({ "Pulumi.yaml": "name: k3span" });
  const hash = createHash("sha1").update(join(dir, "Pulumi.yaml")).digest("hex");

  function defaultWith(stack, variables, org) {
    const selection = { [`workspaces/k3span-${hash}-workspace.json`]: JSON.stringify({ stack }) };
    const unset = { K3SPAN_CLUSTER: "", PULUMI_STACK: "", PULUMI_BACKEND_URL: "" };
    const env = { ...unset, PULUMI_HOME: folderWith(selection), ...variables };
    return new ClusterManager({ dir, home: folderWith(), env, org }).defaultCluster();
  }

  for (const [stack, env, cluster, source] of [
    ["farm", { K3SPAN_CLUSTER: "a", PULUMI_STACK: "b" }, "a", "K3SPAN_CLUSTER"],
    ["farm", { PULUMI_STACK: "b" }, "b", "selected-stack"],
    ["organization/k3span/farm", {}, "farm", "selected-stack"],
    ["organization/k3span/farm.manifests.shop", {}, "farm", "selected-stack"],
  ]) {
    it(`is ${cluster} with ${stack} selected and ${JSON.stringify(env)}`, async () =>
      assert.deepEqual(await defaultWith(stack, env), { cluster, source }));
  }

  it("is not a stack of another project or organization", async () => {
    await assert.rejects(defaultWith("", { PULUMI_STACK: "acme/shop/farm" }), /Say which cluster/);
    await assert.rejects(defaultWith("acme/k3span/farm", {}, "other"), /Say which cluster/);
    assert.equal((await defaultWith("acme/k3span/farm", {}, "acme")).cluster, "farm");
  });

  it("must have a cluster's name", () =>
    assert.rejects(defaultWith("farm", { K3SPAN_CLUSTER: "../a" }), { code: "invalid-input" }));
});
