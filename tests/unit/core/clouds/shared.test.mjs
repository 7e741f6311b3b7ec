// What all clouds have in common, tried on one of them.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { firewallFor, metricsServerCanRun } from "../../../../dist/core/spec/firewall.js";
import {
  assignSlots,
  machineProblems,
  machineShape,
  touchesOnlyThemselves,
  uniqueName,
} from "../../../../dist/core/lifecycle/machines.js";
import { cloudWarnings } from "../../../../dist/core/spec/cloud-rules.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { plannedNodes } from "../../../../dist/core/spec/plan.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { checkout, folderWith } from "../../../support/files.mjs";
import { problemsOf } from "../../support/problems.mjs";

const on = (role, more) => ({ role, cloud: "aws", ...more });
const clouds = { aws: { region: "eu-west-2", instanceType: "t3.medium" } };
const specWith = (nodes, more) =>
  checkSpec({ clouds, nodes: { main: on("master"), ...nodes }, ...more }, ".");

describe("groups", () => {
  it("have stable names, and lose one member by name", () => {
    const { nodes } = specWith({
      batch: on("worker", { count: "3", without: ["batch-1", "batch-7"] }),
    });
    assert.deepEqual(Object.keys(nodes), ["main", "batch-0", "batch-2"]);
    assert.deepEqual(nodes["batch-2"], on("worker", { group: "batch" }));
  });

  it("refuse a stranger under `without`, and a member that is also listed", () => {
    const found = problemsOf(() =>
      specWith({ batch: on("worker", { count: 2, without: ["bach-1"] }), "batch-0": on("worker") }),
    );
    assert.deepEqual(Object.keys(found), ["nodes.batch.without", "nodes.batch-0"]);
  });
});

describe("the table of ports", () => {
  const rulesOf = (name, more, node) => {
    const spec = specWith({ barn: on("worker", node) }, more);
    return Object.fromEntries(
      firewallFor(spec.nodes[name], spec).rules.map(({ name, peers }) => [name, peers.join(" ")]),
    );
  };
  const narrow = { adminCidrs: ["203.0.113.7"], nodeCidrs: ["198.51.100.0/24"] };

  it("keeps etcd, the kubelet and VXLAN private by default", () => {
    assert.deepEqual(rulesOf("main"), {
      "in-tcp-22": "0.0.0.0/0",
      "in-tcp-6443": "private 0.0.0.0/0",
      "in-tcp-2379-2380": "private",
      "in-udp-51820-51821": "private 0.0.0.0/0",
      "in-udp-8472": "private",
      "in-tcp-10250": "private",
      "in-tcp-80": "0.0.0.0/0",
      "in-tcp-443": "0.0.0.0/0",
      "out-all": "0.0.0.0/0",
    });
  });

  it("narrows to the given ranges, and closes the web ports without an ingress", () => {
    assert.deepEqual(rulesOf("barn", { ...narrow, k3s: { config: { disable: ["traefik"] } } }), {
      "in-tcp-22": "203.0.113.7/32",
      "in-udp-51820-51821": "private 198.51.100.0/24",
      "in-udp-8472": "private",
      "in-tcp-10250": "private 198.51.100.0/24",
      "out-all": "0.0.0.0/0",
    });
    assert.equal(
      rulesOf("main", { reach: "private", adminCidrs: narrow.adminCidrs })["in-tcp-6443"],
      "private 203.0.113.7/32",
    );
  });

  it("admits only the nodes to an API that is reached through SSH", () => {
    const rules = rulesOf("main", { ...narrow, apiAccess: "ssh" });
    assert.deepEqual(
      [rules["in-tcp-22"], rules["in-tcp-6443"]],
      ["203.0.113.7/32", "private 198.51.100.0/24"],
    );
  });

  it("adds the user's rules without repeating one, and keeps what k3s needs open", () => {
    const firewall = {
      ingress: [{ ports: 22, sources: ["10.9.0.0/16"] }],
      egress: [{ ports: "5432", destinations: ["10.8.0.1"] }],
    };
    const rules = rulesOf(
      "barn",
      { ...narrow, firewall },
      { firewall: { ingress: [{ protocol: "UDP", ports: "7000 - 7010" }] } },
    );
    assert.equal(rules["in-tcp-22"], "203.0.113.7/32 10.9.0.0/16");
    assert.equal(rules["in-udp-7000-7010"], "0.0.0.0/0");
    assert.deepEqual(
      [rules["out-all"], rules["out-tcp-5432"], rules["out-tcp-6443"]],
      ["private", "10.8.0.1/32", "198.51.100.0/24"],
    );
  });

  it("lets nodes share images when the embedded registry is on", () => {
    const ports = (config) => {
      const rules = rulesOf("barn", { ...narrow, k3s: { config } });
      return [rules["in-tcp-5001"], rules["in-tcp-6443"]];
    };
    assert.deepEqual(
      ports({ "embedded-registry": true }),
      Array(2).fill("private 198.51.100.0/24"),
    );
    assert.deepEqual(ports({}), [undefined, undefined]);
  });

  it("leaves no metrics-server where it could reach no kubelet", () => {
    const canRun = (more) => metricsServerCanRun(specWith({}, more));
    assert.equal(canRun(), false);
    assert.equal(canRun(narrow), true);
    assert.equal(canRun({ firewall: { exposeKubelet: true } }), true);
    assert.equal(canRun({ reach: "private" }), undefined);
    assert.equal(canRun({ nodes: { main: { role: "master", host: "198.51.100.1" } } }), undefined);
  });

  it("warns of what is open to the world, and of metrics", () => {
    const warnings = (more) => cloudWarnings(specWith({}, more)).join("\n");
    assert.match(warnings(), /Set adminCidrs[^]*Set nodeCidrs[^]*metrics-server/);
    assert.equal(warnings(narrow), "");
    assert.match(
      warnings({ ...narrow, firewall: { ingress: [{ ports: "2000-3000" }] } }),
      /opens etcd/,
    );
  });
});

describe("machines", () => {
  const three = specWith({ peer: on("ha", { count: 2 }) });
  const memoryOf = (spec, release = "v1.34.3+k3s1") => ({
    version: { release },
    nodes: Object.fromEntries(plannedNodes(spec).map((node) => [node.name, machineShape(node)])),
  });
  const refusal = (before, after, asked = {}) =>
    machineProblems(after, memoryOf(before), asked)[0]?.message;

  it("refuse servers on two networks, unless the user says that they are one", () => {
    const peer = { role: "ha", host: "198.51.100.2" };
    assert.match(
      problemsOf(() => specWith({ peer }))["nodes.peer"],
      /does not support etcd across networks/,
    );
    assert.ok(
      specWith({
        main: on("master", { privateNetwork: "vpn" }),
        peer: { ...peer, privateNetwork: "vpn" },
      }),
    );
  });

  it("change one server at a time, and replace one only of three", () => {
    const larger = { instanceType: "t3.large" };
    assert.match(
      refusal(three, specWith({ peer: on("ha", { count: 2, ...larger }) })),
      /peer-0, peer-1 at once/,
    );
    assert.equal(
      refusal(three, specWith({ main: on("master", larger), peer: on("ha", { count: 2 }) })),
      undefined,
    );
    assert.match(
      refusal(specWith(), specWith({ main: on("master", { region: "eu-west-1" }) })),
      /only a cluster of three/,
    );
    const operation = { kind: "replace", nodes: ["main"] };
    assert.match(refusal(specWith(), specWith(), { operation }), /only a cluster of three/);
    assert.equal(refusal(three, three, { operation }), undefined);
  });

  it("are not replaced under a release that cannot start at a new address", () => {
    const spec = specWith({ barn: on("worker") });
    const problems = (release) =>
      machineProblems(spec, memoryOf(spec, release), {
        operation: { kind: "replace", nodes: ["barn"] },
      });
    assert.match(problems("v1.33.3+k3s1")[0].message, /Upgrade the cluster first/);
    assert.deepEqual(problems("v1.33.5+k3s1"), []);
  });

  it("keep their zone, and a new server takes the first free one", () => {
    const slots = assignSlots(plannedNodes(three), {
      nodes: { main: { slot: 0 }, "peer-1": { slot: 1 } },
    });
    assert.deepEqual(Object.fromEntries(slots), { main: 0, "peer-0": 2, "peer-1": 1 });
  });

  it("have names that no other cluster or part shares", () => {
    const long = "n".repeat(62);
    const names = [
      ["a.b", "1"],
      ["a-b", "1"],
      ["a-b", "2"],
      [`${long}a`, "1"],
      [`${long}b`, "1"],
    ].map(([part, id]) => uniqueName("farm", part, id));
    assert.equal(new Set(names).size, 5);
    for (const name of names) assert.match(name, /^[a-z][a-z0-9-]{1,62}$/);
  });

  it("can be targeted only when a twin holds what they share", () => {
    const batch = (count, more) => specWith({ batch: on("worker", { count }), ...more });
    assert.equal(touchesOnlyThemselves(["batch-1"], batch(1), batch(2)), true);
    assert.equal(touchesOnlyThemselves(["batch-0"], batch(0), batch(1)), false);
    assert.equal(touchesOnlyThemselves(["batch-0"], batch(1), batch(0)), false);
    assert.equal(
      touchesOnlyThemselves(
        ["far"],
        batch(1),
        batch(1, { far: on("worker", { region: "us-east-1" }) }),
      ),
      false,
    );
  });
});

describe("examples/stacks", () => {
  const folder = join(checkout, "examples/stacks");
  const home = process.env.HOME;
  before(() => (process.env.HOME = folderWith({ ".ssh/id_ed25519": keyPairFrom("a").privateKey })));
  after(() => (process.env.HOME = home));

  for (const file of readdirSync(folder)) {
    it(`${file} is a valid cluster`, () => {
      const { config } = parse(readFileSync(join(folder, file), "utf8"));
      const spec = Object.fromEntries(
        Object.entries(config).map(([key, value]) => [key.replace("k3span:", ""), value]),
      );
      assert.ok(Object.keys(checkSpec(spec, checkout).nodes).length > 0);
    });
  }
});
