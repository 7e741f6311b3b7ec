import assert from "node:assert/strict";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { checkTransition } from "../../../../dist/core/spec/transitions.js";
import { clusterGraph, hostKey } from "../../support/graph.mjs";
import { problemsOf } from "../../support/problems.mjs";

const main = { role: "master", host: "198.51.100.1" };
const barn = { role: "worker", host: "198.51.100.2", ssh: { hostKey } };

describe("checkTransition", () => {
  let memory;
  const change = (spec) => () =>
    checkTransition(checkSpec({ nodes: { main, barn }, ...spec }, "."), memory);

  before(async () => {
    ({ memory } = (await clusterGraph({ nodes: { main, barn }, k3s: { token: "first" } })).outputs);
  });

  for (const [what, spec, path, message] of [
    ["a rename", { nodes: { main, shed: barn } }, "nodes.shed", /still runs node barn/],
    [
      "a new role",
      { nodes: { main, barn: { ...barn, role: "ha" } } },
      "nodes.barn",
      /from worker into ha/,
    ],
    [
      "another master",
      { nodes: { barn, boss: { ...main, host: "new" } } },
      "nodes",
      /none of the running servers/,
    ],
    [
      "a move to another machine",
      { nodes: { main, barn: { ...barn, host: "new", ssh: { hostKey: `${hostKey}AAAA` } } } },
      "nodes.barn",
      /would leave k3s on 198.51.100.2/,
    ],
    ["another token", { k3s: { token: "second" } }, "k3s.token", /not the token/],
    [
      "another pod range",
      { k3s: { config: { "cluster-cidr": "10.44.0.0/14" } } },
      "k3s.config.cluster-cidr",
      /10.42.0.0\/16/,
    ],
  ]) {
    it(`refuses ${what}`, () => assert.match(problemsOf(change(spec))[path], message));
  }

  for (const [what, spec] of [
    ["a token that is left out", {}],
    ["a default that is spelled out", { k3s: { config: { "cluster-cidr": "10.42.0.0/16" } } }],
    [
      "a new address for the same machine",
      { nodes: { main, barn: { ...barn, host: "barn.local" } } },
    ],
    [
      "a removal and an addition elsewhere",
      { nodes: { main, shed: { role: "worker", host: "shed" } } },
    ],
  ]) {
    it(`allows ${what}`, () => assert.doesNotThrow(change(spec)));
  }
});
