import assert from "node:assert/strict";
import { serviceData } from "../../../../dist/core/host/node-data.js";
import { serviceState } from "../../../../dist/core/lifecycle/node-change.js";
import { planNode } from "../../../../dist/core/lifecycle/plan.js";
import { checkRelease } from "../../../../dist/core/lifecycle/version-skew.js";

const [v33, v34, v35] = ["v1.33.7+k3s3", "v1.34.3+k3s1", "v1.35.3+k3s1"];

/** A node's state as its Command stores it. */
function stateOf(role, { config, token = "first-token", ...settings } = {}) {
  return serviceState(
    serviceData({
      name: "barn",
      role,
      clusterId: "1d",
      release: v33,
      secret: "the-secret",
      serverConfig: {},
      token,
      config: { "node-name": "barn", token, ...config },
      ...settings,
    }),
  );
}

function changeOf(role, { from = {}, to = {}, ...facts }) {
  return {
    node: "barn",
    role,
    isBootstrap: role === "master",
    before: from ? stateOf(role, from) : undefined,
    after: stateOf(role, to),
    isFreshHost: false,
    servers: {},
    canDrain: true,
    ...facts,
  };
}

const operation = (mark, id = "op") => ({ [mark]: id, revision: id });
const restored = { ...operation("restored"), repaired: "op" };

const file = (content, restart) => ({ files: [{ path: "/etc/a", content, restart }] });

// prettier-ignore
const plans = [
  ["nothing", "worker", {}, undefined],
  ["a new node", "worker", { from: null, isFreshHost: true }, "install: check-host install start check-network"],
  ["a join that is tried again", "ha", { from: null }, "install: install start check-network"],
  ["a setting", "worker", { to: { config: { debug: true } } }, "reconfigure: restart"],
  ["a key that only a first start reads", "worker", { to: { config: { "node-taint": ["a=b:NoSchedule"] } } }, "reconfigure: configure"],
  ["a server's setting that workers fetch", "worker", { to: { serverConfig: { "disable-kube-proxy": true } } }, "reconfigure: restart"],
  ["a changed file", "worker", { from: file("a"), to: file("b") }, "reconfigure: configure"],
  ["a changed file that asks for a restart", "worker", { from: file("a", true), to: file("b", true) }, "reconfigure: restart"],
  ["a new node with packages", "worker", { from: null, to: { packages: ["jq"] }, isFreshHost: true }, "install: check-host install install-packages start check-network"],
  ["a new package", "worker", { to: { packages: ["jq"] } }, "reconfigure: install-packages configure"],
  ["a cloud's labels and provider id", "worker", { to: { registration: { labels: { a: "b" }, providerId: "aws:///i" } } }, "reconfigure: configure"],
  ["metrics-server switched off", "master", { to: { metricsServer: false } }, "reconfigure: configure"],
  ["metrics-server switched on", "master", { from: { metricsServer: false }, to: { metricsServer: true } }, "reconfigure: restart"],
  ["an upgrade of the first server", "master", { to: { release: v34 } }, "upgrade: check-host back-up install drain restart uncordon"],
  ["an upgrade of a later server", "ha", { to: { release: v34 }, servers: { main: v34 } }, "upgrade: check-host install drain restart uncordon"],
  ["an upgrade that leaves the master out", "ha", { to: { release: v34 }, servers: { main: v33 } }, "upgrade: check-host back-up install drain restart uncordon"],
  ["an upgrade with a setting", "worker", { to: { release: v34, config: { debug: true } } }, "upgrade: check-host install drain restart uncordon"],
  ["an upgrade with no server to ask", "worker", { to: { release: v34 }, canDrain: false }, "upgrade: check-host install restart"],
  ["two minor versions", "worker", { to: { release: v35 }, wasBehind: true }, "upgrade: check-host install drain catch-up restart uncordon"],
  ["a repair", "worker", { to: operation("repaired") }, "repair: install restart check-network"],
  ["a repair", "ha", { to: operation("repaired") }, "repair: install forget-member restart check-network"],
  ["a revision that an earlier release stored", "worker", { from: { revision: "op" }, to: operation("repaired") }, undefined],
  ["new certificates", "ha", { to: operation("certificates") }, "renew: rotate-certs restart"],
  ["a new token", "master", { to: { token: "second-token" } }, "renew: rotate-token restart save-tokens"],
  ["a new token", "ha", { to: { token: "second-token" } }, "renew: rotate-token restart"],
  ["a new token", "worker", { to: { token: "second-token" } }, "renew: restart"],
  ["a new token, late", "worker", { to: { token: "second-token" }, wasBehind: true }, "renew: restart wait-ready"],
  ["a restore", "master", { to: { ...restored, token: "old-token" } }, "restore: install stop restore-data restart save-tokens prepare-rejoins"],
  ["a restore", "ha", { to: { ...restored, token: "old-token" } }, "restore: install stop restart"],
  ["a restore amid an upgrade", "ha", { to: { ...restored, release: v34 } }, "restore: check-host install stop restart"],
  ["all that it slept through", "worker", { to: { ...restored, certificates: "c", release: v35 }, wasBehind: true }, "restore: check-host install stop catch-up restart wait-ready"],
  ["a resize", "worker", { machine: "resize" }, "reconfigure: drain uncordon check-network"],
  ["a new machine", "ha", { machine: "replace", isFreshHost: true, to: { revision: "op" } }, "install: drain check-host install forget-member start uncordon check-network"],
  ["a new machine that only the engine knew of", "ha", { isFreshHost: true }, "install: check-host install forget-member start check-network"],
  ["an address that is not known yet", "ha", { isConfigUnknown: true }, "reconfigure: restart"],
];

describe("a node's plan", () => {
  for (const [what, role, change, expected] of plans) {
    it(`for ${what} on a ${role} node is ${expected ?? "none"}`, () => {
      const plan = planNode(changeOf(role, change));
      assert.equal(plan && `${plan.action}: ${plan.steps.join(" ")}`, expected);
    });
  }

  it("is none where the state only lacks keys that a later release added", () => {
    const change = changeOf("worker", {});
    assert.equal(
      planNode({ ...change, before: { ...change.before, cluster_settings: "" } }),
      undefined,
    );
  });

  it("gives the release and each value from old to new", () => {
    const from = { config: { debug: true, "kubelet-arg": ["max-pods=50"] } };
    const to = { release: v34, config: { "kubelet-arg": ["max-pods=80"], snapshotter: "native" } };
    const { release, changes } = planNode(changeOf("worker", { from, to }));
    assert.deepEqual(release, { from: v33, to: v34 });
    assert.deepEqual(changes, [
      { path: "config.debug", before: true, after: undefined },
      { path: "config.kubelet-arg", before: ["max-pods=50"], after: ["max-pods=80"] },
      { path: "config.snapshotter", before: undefined, after: "native" },
    ]);
  });

  it("shows no secret, old or new", () => {
    const settings = (word) => ({
      token: `${word}-1`,
      proxy: { url: `http://me:${word}-2@proxy.example` },
      registries: { configs: { "r.example": { auth: { password: `${word}-3` } } } },
      config: {
        "datastore-endpoint": `postgres://me:${word}-4@db.example`,
        "kube-apiserver-arg": [`oidc-client-secret=${word}-5`, `v=${word.length}`],
        "etcd-s3-proxy": `http://me:${word}-6@proxy.example`,
      },
    });
    const change = changeOf("master", { from: settings("hush"), to: settings("quiet") });
    const { changes } = planNode(change);
    assert.doesNotMatch(JSON.stringify(changes), /hush|quiet/);
    assert.equal(changes.length, 6);
    assert.deepEqual(changes.find(({ path }) => path === "config.kube-apiserver-arg").after, [
      "oidc-client-secret=[secret]",
      "v=5",
    ]);
  });
});

describe("a node's release", () => {
  // prettier-ignore
  for (const [what, role, change, refusal] of [
    ["a server's next minor version", "master", { to: { release: v34 } }],
    ["a server that skips one", "master", { to: { release: v35 } }, /skips a minor version/],
    ["a worker that catches up", "worker", { to: { release: v35 }, servers: { main: v35 } }],
    ["a way back", "worker", { from: { release: v34 } }, /cannot go back to v1\.33.*Finish the upgrade to v1\.34/],
    ["a worker ahead of a server", "worker", { to: { release: v34 }, servers: { main: v34, peer: v33 } }, /ahead of the server peer/],
    ["a new node ahead of a server", "worker", { from: null, to: { release: v34 }, servers: { main: v33 } }, /ahead of the server main/],
    ["a new node behind the servers", "worker", { from: null, servers: { main: v34 } }],
  ]) {
    it(`is ${refusal ? "refused" : "accepted"} for ${what}`, async () => {
      const check = checkRelease(changeOf(role, change), true);
      if (refusal) await assert.rejects(check, { code: "refused", message: refusal });
      else assert.equal(await check, undefined);
    });
  }
});
