import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { ClusterManager, K3spanError } from "../../../dist/automation/index.js";
import { folderWith } from "../../support/files.mjs";

const barn = { role: "worker", host: "198.51.100.2" };

describe("ClusterManager, before it starts Pulumi", () => {
  const home = folderWith();
  const manager = new ClusterManager({ home, dir: folderWith() });
  const grant = (more) =>
    manager.grantUser({ cluster: "farm", user: "ada", role: "view", ...more });
  const remote = (more) =>
    manager.remote({ operation: "up", cluster: "farm", org: "acme", ...more });

  for (const [what, call, message] of [
    ["no nodes", () => manager.addNodes({ nodes: [] }), /one or more nodes/],
    [
      "a node listed twice",
      () => manager.addNodes({ nodes: [barn, barn] }),
      /edge-198-51-100-2 is listed twice/,
    ],
    ["a misspelt key", () => manager.addNode({ ...barn, lables: {} }), /Did you mean "labels"/],
    [
      "a stack file's key",
      () => manager.addNodes({ nodes: [barn], manifests: [] }),
      /only a stack file/,
    ],
    [
      "pools in an add",
      () => manager.addNodes({ nodes: [barn], pools: {} }),
      /pools: only a stack file/,
    ],
    [
      "half a member",
      () => manager.scale({ cluster: "farm", pool: "burst", size: 1.5 }),
      /whole number/,
    ],
    [
      "an interval without a unit",
      () => manager.autoscale({ cluster: "farm", interval: "10" }),
      /such as 30s/,
    ],
    ["no interval", () => manager.autoscale({ cluster: "farm", interval: "0s" }), /from 1s to 7d/],
    [
      "an empty request id",
      () => manager.addNode({ ...barn, requestId: "" }),
      /request id is empty/,
    ],
    [
      "a set with no name",
      () => manager.removeManifests({ cluster: "farm" }),
      /set's name, or its folder/,
    ],
    [
      "an unknown format",
      () => manager.inventory({ cluster: "farm", format: "xml" }),
      /ini, yaml, json, shell/,
    ],
    [
      "a Git URL with a login",
      () => remote({ git: { url: "https://pat:pw@git.example/x" } }),
      /holds a login/,
    ],
    ["a user's name that is no label", () => grant({ user: "ada,x=y" }), /a user's name/],
    ["an unknown role", () => grant({ role: "root" }), /view, edit, admin, cluster-admin/],
    ["an empty namespace, which is not all", () => grant({ namespace: "" }), /namespace/],
    ["a token too short for Kubernetes", () => grant({ ttl: "9m59s" }), /from 10m/],
    ["a time without a unit", () => grant({ ttl: "3600" }), /such as 8h/],
    ["an empty command", () => manager.exec({ cluster: "farm", command: " " }), /command/],
    ["a deployment with no organization", () => remote({ org: "" }), /--org/],
  ]) {
    it(`refuses ${what}`, () =>
      assert.rejects(call(), (error) => {
        assert.match(error.message, message);
        return error instanceof K3spanError && error.code === "invalid-input";
      }));
  }

  it("does nothing once its signal is aborted", async () => {
    await assert.rejects(manager.addNode({ ...barn, signal: AbortSignal.abort() }), {
      code: "aborted",
    });
    assert.deepEqual(readdirSync(home), []);
  });
});
