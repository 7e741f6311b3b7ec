import assert from "node:assert/strict";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { checkTransition } from "../../../../dist/core/lifecycle/transitions.js";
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
    ["another reach", { reach: "private" }, "reach", /split the pods' network/],
    [
      "another flannel backend",
      { k3s: { config: { "flannel-backend": "vxlan" } } },
      "k3s.config.flannel-backend",
      /only while there is one node/,
    ],
    [
      "an end to the encryption of Secrets",
      { k3s: { config: { "secrets-encryption": false } } },
      "k3s.config.secrets-encryption",
      /fixed at "true"/,
    ],
    [
      "another cipher for Secrets",
      { k3s: { config: { "secrets-encryption-provider": "secretbox" } } },
      "k3s.config.secrets-encryption-provider",
      /was fixed/,
    ],
    [
      "a second node behind one public address",
      { nodes: { main, barn, shed: { role: "worker", host: "shed", publicAddress: barn.host } } },
      "nodes.shed",
      /public address 198.51.100.2, as barn has/,
    ],
    [
      "a second node on another port of one host",
      { nodes: { main, barn, shed: { ...barn, ssh: { port: 2222 } } } },
      "nodes.shed",
      /as barn has/,
    ],
    [
      "a node inside the range of services",
      {
        nodes: { main, barn, shed: { role: "worker", host: "shed", privateAddress: "10.43.9.1" } },
      },
      "nodes.shed",
      /10.43.9.1 is inside service-cidr 10.43.0.0\/16/,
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
    ["the encryption spelled out", { k3s: { config: { "secrets-encryption": true } } }],
    [
      "a node behind another's address that takes no external one",
      {
        nodes: {
          main,
          barn,
          shed: { ...barn, ssh: { port: 2222 }, config: { "node-external-ip": null } },
        },
      },
    ],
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

  it("refuses to encrypt a cluster that was founded without", () => {
    const config = { "secrets-encryption": true };
    const spec = checkSpec({ nodes: { main, barn }, k3s: { config } }, ".");
    const found = problemsOf(() =>
      checkTransition(spec, { ...memory, secretsEncryption: undefined }),
    );
    assert.match(found["k3s.config.secrets-encryption"], /fixed at "false"/);
  });

  it("refuses a first node inside the pods' range, and leaves one alone that runs there", () => {
    const spec = checkSpec({ nodes: { main: { ...main, host: "10.42.0.12" } } }, ".");
    assert.match(problemsOf(() => checkTransition(spec))["nodes.main"], /inside cluster-cidr/);
    const nodes = { main: { ...memory.nodes.main, host: "10.42.0.12" } };
    assert.doesNotThrow(() => checkTransition(spec, { ...memory, nodes }));
  });

  it("refuses servers that disagree on servicelb", () => {
    const nodes = {
      main: { ...main, config: { disable: ["servicelb"] } },
      peer: { ...barn, role: "ha" },
    };
    const found = problemsOf(() => checkSpec({ nodes }, "."));
    assert.match(found["nodes.main.config.disable"], /all servers or none/);
  });
});
