import assert from "node:assert/strict";
import { Cluster } from "../../../dist/components/index.js";
import { keyPairFrom } from "../../../dist/core/ssh/keys.js";
import { clusterGraph, graphOf, hostKey, release } from "../support/graph.mjs";

const on = (role, last, more) => ({ role, host: `198.51.100.${last}`, ...more });
const small = { main: on("master", 1), barn: on("worker", 4) };
const large = { ...small, peer1: on("ha", 2), peer2: on("ha", 3), shed: on("worker", 5) };

describe("Cluster", () => {
  it("gives a master and a worker the config for crossing networks", async () => {
    const graph = await clusterGraph({ nodes: small });
    const owner = [`k3span.io/cluster=${graph.outputs.memory.clusterId}`];
    assert.deepEqual(graph.config("main"), {
      "agent-token": "k3s-agent-token-password",
      "flannel-backend": "wireguard-native",
      "flannel-external-ip": true,
      "node-external-ip": "198.51.100.1",
      "node-ip": "10.0.0.1",
      "node-label": owner,
      "node-name": "main",
      "secrets-encryption": true,
      "tls-san": ["198.51.100.1"],
      token: "k3s-token-password",
    });
    assert.deepEqual(graph.config("barn"), {
      "node-external-ip": "198.51.100.4",
      "node-ip": "10.0.0.4",
      "node-label": owner,
      "node-name": "barn",
      server: "https://198.51.100.1:6443",
      token: "K10cafe::node:k3s-agent-token-password",
    });
  });

  it("keeps the guard of a destroy when its last node on a cloud leaves", async () => {
    const guards = (graph) => graph.ofType("command:local:Command").map(({ name }) => name);
    const first = await clusterGraph({ nodes: small });
    assert.deepEqual(guards(first), []);
    const { memory } = first.outputs;
    memory.nodes.rented = { ...memory.nodes.barn, cloud: "hetzner", host: "192.0.2.9" };
    const leaving = await clusterGraph({ nodes: small, memory });
    const later = await clusterGraph({ nodes: small, memory: leaving.outputs.memory });
    assert.deepEqual([leaving, later].flatMap(guards), Array(2).fill("k3s-destroy-guard"));
  });

  it("drops the external settings when reach is private", async () => {
    const graph = await clusterGraph({ nodes: small, reach: "private" });
    const external = (node) =>
      Object.keys(graph.config(node)).filter((key) => /external|flannel/.test(key));
    assert.deepEqual([external("main"), external("barn")], [[], []]);
    assert.equal(graph.config("barn").server, "https://10.0.0.1:6443");
  });

  it("starts servers in turn and workers beside them, and holds up no download", async () => {
    const graph = await clusterGraph({ nodes: large });
    const waitsFor = (name) =>
      graph.command(`k3s-${name}`).dependsOn.filter((it) => it.endsWith("/service"));
    assert.deepEqual(waitsFor("peer1/service"), ["k3s-main/service"]);
    assert.deepEqual(waitsFor("peer2/service"), ["k3s-peer1/service"]);
    for (const worker of ["barn", "shed"])
      assert.deepEqual(waitsFor(`${worker}/service`), ["k3s-main/service"]);
    for (const node of Object.keys(large)) {
      assert.deepEqual(graph.command(`k3s-${node}/host`).dependsOn, ["k3s-id"]);
      assert.equal(graph.data(`k3s-${node}/service`).version, release);
    }
    assert.equal(graph.config("peer1").server, "https://10.0.0.1:6443");
  });

  it("gives the master etcd for ha nodes or when asked, and never takes it away", async () => {
    const hasEtcd = async (spec) => (await clusterGraph(spec)).config("main")["cluster-init"];
    const { memory } = (await clusterGraph({ nodes: large })).outputs;
    assert.equal(await hasEtcd({ nodes: small }), undefined);
    assert.equal(await hasEtcd({ nodes: large }), true);
    assert.equal(await hasEtcd({ nodes: { main: on("master", 1, { ha: "true" }) } }), true);
    assert.equal(await hasEtcd({ nodes: small, memory }), true);
  });

  it("encrypts the Secrets of a new cluster, and leaves a running one as it is", async () => {
    const encrypts = async (spec, mocks) => {
      const graph = await clusterGraph({ nodes: large, ...spec }, mocks);
      return ["main", "peer1", "barn"].map((node) => graph.config(node)["secrets-encryption"]);
    };
    const { secretsEncryption, ...silent } = (await clusterGraph({ nodes: large })).outputs.memory;
    const off = Array(3).fill(undefined);
    assert.equal(secretsEncryption, true);
    assert.deepEqual(await encrypts({}), [true, true, undefined]);
    assert.deepEqual(await encrypts({ memory: silent }), off);
    assert.deepEqual(await encrypts({ k3s: { config: { "secrets-encryption": null } } }), off);
    // Without memory, the id's stored keepers tell.
    assert.deepEqual(await encrypts({}, { outputs: () => ({ keepers: {} }) }), off);
  });

  it("tells workers of the servers' settings that they fetch only at their start", async () => {
    const settings = async (config) =>
      (await clusterGraph({ nodes: small, k3s: { config } })).data("k3s-barn/service")
        .cluster_settings;
    const usual = await settings({});
    assert.notEqual(await settings({ "egress-selector-mode": "pod" }), usual);
    assert.equal(await settings({ "etcd-snapshot-retention": 9 }), usual);
  });

  it("changes no other node's inputs when a worker comes or its labels change", async () => {
    const before = await clusterGraph({ nodes: small });
    const nodes = {
      ...small,
      barn: on("worker", 4, { labels: { site: "barn" } }),
      shed: on("worker", 5),
    };
    const after = await clusterGraph({ nodes, memory: before.outputs.memory });
    for (const name of ["main/host", "main/service", "main/access", "barn/host", "barn/service"]) {
      assert.deepEqual(after.command(`k3s-${name}`).inputs, before.command(`k3s-${name}`).inputs);
    }
    assert.match(after.data("k3s-roster").wanted, /^barn \w+@site=barn;\nmain \w+@;\nshed \w+@;$/);
  });

  it("has a roster that waits for every node, deletes nothing, and that nothing waits for", async () => {
    const graph = await clusterGraph({ nodes: large });
    const roster = graph.command("k3s-roster");
    for (const node of Object.keys(large))
      assert.ok(roster.dependsOn.includes(`k3s-${node}/service`));
    assert.equal(roster.inputs.delete, undefined);
    assert.ok(graph.resources.every(({ dependsOn }) => !dependsOn.includes("k3s-roster")));
  });

  it("keeps secrets out of command lines, and the servers' token off workers", async () => {
    const graph = await clusterGraph({
      nodes: large,
      k3s: { token: "s3cret" },
      ssh: { password: "s3same" },
    });
    for (const { name, inputs, secretInputs } of graph.ofType("command:remote:Command")) {
      const { connection, stdin, ...rest } = inputs;
      assert.deepEqual(secretInputs.sort(), ["connection", "stdin"]);
      assert.equal(connection.password, "s3same");
      assert.doesNotMatch(JSON.stringify(rest), /s3cret|s3same/);
      assert.equal(stdin.includes("s3cret"), /(main|peer\d)\/service/.test(name), name);
    }
    assert.ok(graph.command("k3s-main/access").secretOutputs.includes("stdout"));
  });

  it("encrypts a host's data when it has a sudo password or a proxy, and only then", async () => {
    const graph = await clusterGraph({
      ssh: { key: keyPairFrom("a seed").privateKey },
      nodes: {
        ...small,
        shed: on("worker", 5, { ssh: { sudoPassword: "s3same" } }),
        silo: on("worker", 6, { proxy: { url: "http://me:s3same@198.51.100.9:3128" } }),
      },
    });
    for (const node of ["main", "barn", "shed", "silo"]) {
      const { inputs, secretInputs } = graph.command(`k3s-${node}/host`);
      const holdsSecret = ["shed", "silo"].includes(node);
      assert.equal(inputs.stdin.includes("s3same"), holdsSecret, node);
      assert.equal(secretInputs.includes("stdin"), holdsSecret, node);
      assert.ok(graph.command(`k3s-${node}/service`).secretInputs.includes("stdin"), node);
    }
  });

  it("stores no dependency of a node on the pinned channel or on the tokens", async () => {
    const graph = await clusterGraph({ nodes: small, k3s: { version: "stable" } });
    assert.deepEqual(graph.command("k3s-barn/host").dependsOn, ["k3s-id"]);
    assert.deepEqual(graph.command("k3s-barn/service").dependsOn.sort(), [
      "k3s-barn/host",
      "k3s-main/service",
    ]);
    assert.ok(!graph.command("k3s-roster").dependsOn.includes("k3s-channel-stable"));
  });

  it("keeps the first host key unless the spec gives one", async () => {
    const graph = await clusterGraph({
      nodes: { ...small, barn: on("worker", 4, { ssh: { hostKey: `${hostKey} root@barn` } }) },
    });
    assert.deepEqual(graph.command("k3s-main/host").ignoreChanges, ["connection.hostKey"]);
    assert.deepEqual(graph.command("k3s-barn/host").ignoreChanges, []);
    assert.equal(graph.command("k3s-barn/service").inputs.connection.hostKey, hostKey);
  });

  it("registers only the servers and the named workers for a targeted update", async () => {
    const whole = await clusterGraph({ nodes: large });
    const { memory } = whole.outputs;
    const part = await clusterGraph({ nodes: large, memory, onlyWorkers: ["shed"] });
    assert.equal(part.command("k3s-barn/host"), undefined);
    assert.deepEqual(part.command("k3s-roster").inputs, whole.command("k3s-roster").inputs);
    assert.deepEqual(part.outputs.nodes, whole.outputs.nodes);
  });

  it("keeps a worker's share of the state small", async () => {
    const { resources } = await clusterGraph({ nodes: small });
    const own = resources.filter(({ parent }) => parent === "k3s-barn");
    assert.deepEqual(
      own.map(({ name }) => name),
      ["k3s-barn/host", "k3s-barn/service"],
    );
    const bytes = own.reduce((sum, { inputs }) => sum + inputs.stdin.length, 0);
    assert.ok(bytes < 1600, `${bytes} bytes of stdin`);
  });

  it("changes no node's inputs for another script or another limit", async () => {
    const inputs = async (spec) => {
      const graph = await clusterGraph({ nodes: large, ...spec });
      const names = Object.keys(large).flatMap((it) => [`k3s-${it}/host`, `k3s-${it}/service`]);
      return names.map((name) => graph.command(name).inputs);
    };
    const before = await inputs();
    assert.deepEqual(
      await inputs({ timeouts: { install: 1, start: 2, ready: 3, drain: 4 } }),
      before,
    );
    // Beside its data, stdin has one line, which only names a file.
    for (const { stdin } of before)
      assert.match(stdin.split("\n").at(-1), /^(f=|\. )\/var\/lib\/k3span\/v1\/\w+\.sh.{0,200}$/);
  });

  it("leaves alone the Commands of a worker that is away, and of no other node", async () => {
    const { memory } = (await clusterGraph({ nodes: large })).outputs;
    const asked = [];
    const silence = ({ node }) => (asked.push(node), node === "shed" ? undefined : "no route");
    const isLeft = (graph) =>
      Object.keys(large).filter((it) =>
        graph.command(`k3s-${it}/service`).ignoreChanges.includes("stdin"),
      );

    assert.deepEqual(isLeft(await clusterGraph({ nodes: large, memory }, { silence })), []);
    assert.deepEqual(asked, []);
    const changed = { nodes: large, memory, k3s: { config: { debug: true } } };
    assert.deepEqual(isLeft(await clusterGraph(changed, { silence })), ["barn"]);
    const update = { operation: { id: "1", kind: "repair", nodes: ["barn"] } };
    assert.deepEqual(isLeft(await clusterGraph({ ...changed, update }, { silence })), []);
  });

  it("puts an endpoint of the user's in the certificates, the kubeconfig and workers' joins", async () => {
    const graph = await clusterGraph({ nodes: large, apiEndpoint: "k8s.example.com:443" });
    for (const server of ["main", "peer1"])
      assert.ok(graph.config(server)["tls-san"].includes("k8s.example.com"));
    assert.match(graph.outputs.kubeconfig, /server: https:\/\/k8s.example.com:443\n/);
    assert.equal(graph.config("barn").server, "https://k8s.example.com:443");
    assert.equal(graph.config("peer1").server, "https://10.0.0.1:6443");
  });

  it("registers nothing when the spec is bad", async () => {
    const { resources } = await graphOf(() => {
      assert.throws(
        () => new Cluster("k3s", { nodes: { barn: small.barn } }),
        /no node has the role master/,
      );
    });
    assert.deepEqual(
      resources.map(({ type }) => type),
      ["pulumi:pulumi:Stack"],
    );
  });
});
