import assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import { Cluster, Workloads } from "../../../dist/components/index.js";
import { checkCluster } from "../../../dist/components/checked-cluster.js";
import { bootTimeoutOf } from "../../../dist/components/nodes/machine.js";
import { edgeMachine } from "../../../dist/components/clouds/edge.js";
import { keyPairFrom } from "../../../dist/core/ssh/keys.js";
import { folderWith } from "../../support/files.mjs";
import { clusterGraph, graphOf, release } from "../support/graph.mjs";
import { givenBy, isKnown, unknown, unknownInput } from "../support/outputs.mjs";
import { problemsOf } from "../support/problems.mjs";

const { privateKey } = keyPairFrom("a test");
const main = { role: "master", host: "198.51.100.1" };
const barn = { role: "worker", host: "198.51.100.4" };
const k3s = { version: release };
const withoutOrder = ({ resources }) =>
  resources
    .map(({ type, name, inputs }) => ({ type, name, inputs }))
    .sort((a, b) => (a.type + a.name).localeCompare(b.type + b.name));

/** The error of the check that waits for the Outputs. */
async function laterError(args, { preview = true } = {}) {
  await pulumi.runtime.setMocks({ newResource() {}, call() {} }, "k3span", "test", preview);
  const { complete } = checkCluster("k3s", args());
  return complete.then(
    () => assert.fail("It was taken."),
    ({ message }) => message,
  );
}

describe("a Cluster's Inputs", () => {
  const specWith = (open, secret) => ({
    ssh: { user: open("pi"), key: secret(privateKey), sudoPassword: secret("sudo-word") },
    k3s: {
      token: secret("token-word"),
      config: { "tls-san": [open("api.example")], "etcd-s3-secret-key": secret("bucket-word") },
    },
    apiEndpoint: open("api.example:443"),
    registries: { configs: { "docker.io": { auth: { password: secret("registry-word") } } } },
    nodes: {
      main: { ...main, host: open(" 198.51.100.1"), labels: { zone: open("north") } },
      barn: { ...barn, privateAddress: open("10.1.1.4"), ssh: { port: open(2222) } },
    },
  });
  const same = (value) => value;

  it("give the same resources and outputs as plain values do", async () => {
    const plain = await clusterGraph(specWith(same, same));
    for (const open of [pulumi.output, async (it) => it]) {
      const given = await clusterGraph(specWith(open, pulumi.secret));
      assert.deepEqual(withoutOrder(given), withoutOrder(plain));
      assert.deepEqual(given.outputs, plain.outputs);
    }
    assert.equal(plain.command("k3s-barn/host").inputs.connection.privateKey, privateKey);
  });

  it("keep each secret in secret inputs and outputs alone", async () => {
    let cluster;
    const graph = await graphOf(() => {
      const spec = specWith(pulumi.output, pulumi.secret);
      cluster = new Cluster("k3s", { ...spec, k3s: { ...spec.k3s, ...k3s } });
      return { record: cluster.record };
    });
    const secrets = /sudo-word|token-word|bucket-word|registry-word|PRIVATE KEY/;
    const holders = graph.resources.flatMap(({ name, inputs, secretInputs }) =>
      Object.keys(inputs)
        .filter((key) => secrets.test(JSON.stringify(inputs[key])))
        .map((key) => [`${name} ${key}`, secretInputs.includes(key)]),
    );
    assert.notDeepEqual(holders, []);
    assert.deepEqual(
      holders.filter(([, isSecret]) => !isSecret),
      [],
    );
    const areSecret = (...keys) => Promise.all(keys.map((key) => pulumi.isSecret(cluster[key])));
    assert.deepEqual(await areSecret("memory", "record", "k3sToken", "kubeconfig"), [
      true,
      true,
      true,
      true,
    ]);
    assert.deepEqual(await areSecret("nodes", "apiEndpoint", "facts", "clusterId"), [
      false,
      false,
      false,
      false,
    ]);
    // What Pulumi would store of a Cluster that a program exports whole.
    const plainFields = Object.entries(cluster).filter(
      ([key, value]) => !key.startsWith("__") && !pulumi.Output.isInstance(value),
    );
    assert.deepEqual(plainFields, [["clusterName", "k3s"]]);
  });

  it("make only the node that they belong to depend on their resources", async () => {
    const graph = await graphOf(() => {
      const nodes = { main, barn: { ...barn, host: givenBy("vm", barn.host) } };
      const ssh = { key: givenBy("key", privateKey) };
      return {
        nodes: new Cluster("k3s", { ssh, k3s: { ...k3s, token: givenBy("token", "word") }, nodes })
          .nodes,
      };
    });
    const sources = ({ dependsOn }) => dependsOn.filter((it) => !it.startsWith("k3s")).sort();
    assert.deepEqual(sources(graph.command("k3s-main/host")), ["key"]);
    assert.deepEqual(sources(graph.command("k3s-barn/host")), ["key", "vm"]);
    assert.deepEqual(sources(graph.ofType("k3span:index:Cluster")[0]), ["token"]);
  });

  it("are previewed while they are unknown, and no stand-in passes for a value", async () => {
    let cluster;
    const graph = await graphOf(() => {
      const spec = specWith(unknown, () => pulumi.secret(unknown()));
      cluster = new Cluster("k3s", { ...spec, k3s: { ...spec.k3s, ...k3s } });
      return { nodes: cluster.nodes };
    });
    const names = (it) => withoutOrder(it).map(({ name }) => name);
    assert.deepEqual(names(graph), names(await clusterGraph(specWith(same, same))));
    assert.doesNotMatch(
      JSON.stringify(graph.command("k3s-main/host").inputs),
      /unknown-in-preview/,
    );
    assert.match(
      JSON.stringify(graph.command("k3s-main/host").inputs.connection),
      new RegExp(unknownInput),
    );
    for (const key of ["apiEndpoint", "masterIp", "kubeconfig", "k3sToken"])
      assert.equal(await isKnown(cluster[key]), false, key);
  });

  it("leave the kubeconfig unknown when only the endpoint is", async () => {
    let cluster;
    await graphOf(() => {
      cluster = new Cluster("k3s", { k3s, apiEndpoint: unknown(), nodes: { main } });
      return { nodes: cluster.nodes };
    });
    assert.deepEqual(
      [await isKnown(cluster.masterIp), await isKnown(cluster.kubeconfig)],
      [true, false],
    );
  });

  it("are refused at once where they would decide which resources exist", () => {
    const some = pulumi.output("some");
    const found = problemsOf(() =>
      checkCluster("k3s", {
        ssh: some,
        adminCidrs: [some],
        k3s: { version: some, config: { disable: [some] } },
        nodes: {
          main: { ...main, role: some },
          pool: { role: "worker", cloud: "aws", count: some, region: some, ssh: { port: some } },
        },
      }),
    );
    assert.deepEqual(Object.keys(found), [
      ...["ssh", "adminCidrs.0", "k3s.version", "k3s.config.disable.0", "nodes.main.role"],
      ...["nodes.pool.count", "nodes.pool.region", "nodes.pool.ssh.port"],
    ]);
    for (const message of Object.values(found)) assert.match(message, /^must be plain/);
    assert.match(problemsOf(() => checkCluster("k3s", { memory: some })).memory, /must be plain/);
  });

  it("cannot bring pools, which would silently have no members", () =>
    assert.match(problemsOf(() => checkCluster("k3s", { pools: {} })).pools, /only a stack file/));

  it("do not hold up the check of the shape", () => {
    const nodes = { main: { role: "master", host: unknown(), lables: {} } };
    assert.match(problemsOf(() => checkCluster("k3s", { nodes }))["nodes.main.lables"], /"labels"/);
  });

  it("meet the schema and the rules when they are known, with no secret in the error", async () => {
    const message = await laterError(() => ({
      ssh: { key: pulumi.secret("hush") },
      k3s: { token: pulumi.secret("hush hush") },
      nodes: {
        main,
        barn: { ...barn, host: pulumi.output(main.host) },
        shed: { ...barn, host: pulumi.output("a b") },
      },
    }));
    assert.match(message, /ssh.key: is not a private key/);
    assert.match(message, /k3s.token: must not be empty or hold white space/);
    assert.match(message, /nodes.barn.host: 198.51.100.1 is node main already/);
    assert.match(message, /nodes.shed.host: "a b" is not an IP address/);
    assert.doesNotMatch(message, /hush/);
  });

  it("take no secret where the value would be shown", async () => {
    const message = await laterError(() => ({
      k3s: { config: { "kubelet-arg": [pulumi.secret("hush")] } },
      nodes: { main: { ...main, host: pulumi.secret("hush hush") } },
    }));
    assert.match(message, /k3s.config.kubelet-arg.0: is a secret/);
    assert.match(message, /nodes.main.host: is a secret.*pulumi.unsecret/);
    assert.doesNotMatch(message, /hush/);
  });

  it("stop an update that does not know them, where a stand-in would reach a host", async () => {
    const args = () => ({ k3s: { token: unknown() }, nodes: { main } });
    assert.match(await laterError(args, { preview: false }), /k3s.token: has no value/);
  });

  it("reach its workloads as secrets", async () => {
    const graph = await graphOf(() => {
      const password = pulumi.secret("s3cret");
      const cluster = new Cluster("k3s", {
        k3s,
        nodes: { main: { ...main, host: unknown() } },
        secrets: { login: { data: { password } } },
        helm: { db: { chart: "oci://charts.example/db", version: "1", values: { password } } },
      });
      return { nodes: cluster.nodes };
    });
    const find = (id) => graph.resources.find(({ name }) => name === `k3s:${id}`);
    assert.equal(find("Secret/login").inputs.data.password, btoa("s3cret"));
    assert.equal(find("HelmRelease/db").inputs.values.password, "s3cret");
    assert.deepEqual(find("HelmRelease/db").secretPaths, ["values.password"]);
  });
});

describe("a node on the program's own machine", () => {
  const machineProblems = (node) =>
    problemsOf(() => checkCluster("k3s", { nodes: { main: { role: "master", ...node } } }));

  it("takes the machine's login over the cluster's, its addresses and its id", async () => {
    let nodes;
    const graph = await graphOf(() => {
      const machine = {
        id: givenBy("vm", "i-1"),
        connection: { host: pulumi.output(barn.host), user: "pi", perDialTimeout: 7 },
        privateAddress: pulumi.output("10.1.1.4"),
      };
      const cluster = new Cluster("k3s", {
        k3s,
        ssh: { user: "ubuntu", key: privateKey },
        nodes: { main, barn: { role: "worker", machine } },
      });
      return { done: cluster.nodes.apply((it) => Boolean((nodes = it))) };
    });
    const { connection, triggers, delete: uninstall } = graph.command("k3s-barn/host").inputs;
    const { host, user, perDialTimeout } = connection;
    assert.deepEqual(
      [host, user, perDialTimeout, connection.privateKey],
      [barn.host, "pi", 7, privateKey],
    );
    assert.deepEqual([triggers, uninstall], [["i-1"], undefined]);
    assert.ok(graph.command("k3s-barn/host").dependsOn.includes("vm"));
    assert.deepEqual(
      [nodes.barn.privateAddress, nodes.barn.publicAddress],
      ["10.1.1.4", barn.host],
    );
  });

  it("goes through the machine's proxy, also one that is an Output", async () => {
    const proxy = { host: "198.51.100.9", user: "gate", dialErrorLimit: 9 };
    for (const given of [proxy, pulumi.output(proxy)]) {
      const machine = { connection: { host: main.host, privateKey, proxy: given } };
      const graph = await clusterGraph({ nodes: { main: { role: "master", machine } } });
      const used = graph.command("k3s-main/host").inputs.connection.proxy;
      assert.deepEqual(used, { ...used, ...proxy, privateKey });
    }
  });

  it("is told of mistakes in the machine's own words", async () => {
    const connection = { host: main.host };
    assert.match(machineProblems({ machine: {} })["nodes.main.machine.connection"], /is required/);
    assert.match(
      machineProblems({ machine: pulumi.output({}) })["nodes.main.machine"],
      /a plain object/,
    );
    assert.match(
      machineProblems({ machine: { connection }, host: "a" })["nodes.main.host"],
      /beside machine/,
    );
    assert.deepEqual(
      machineProblems({ machine: { connection: { ...connection, privatekey: "" } } }),
      {
        "nodes.main.machine.connection.privatekey": 'unknown key. Did you mean "privateKey"?',
      },
    );
    const machine = () => ({ connection: { host: pulumi.output(""), privateKey: "no key" } });
    assert.match(
      machineProblems({ machine: machine() })["nodes.main.machine.connection.privateKey"],
      /not a private key/,
    );
    const noAddress = () => ({
      nodes: { main: { role: "master", machine: { connection: { host: pulumi.output("") } } } },
    });
    assert.match(await laterError(noAddress), /nodes.main.machine.connection.host: "" is not/);
  });

  it("is waited for while it boots, as is a host that is an Output, and no other", async () => {
    const on = (machine) => ({ role: "worker", machine });
    const { complete } = checkCluster("k3s", {
      nodes: {
        main,
        barn: { ...barn, host: pulumi.output(barn.host) },
        shed: on({ id: "i-1", connection: { host: "198.51.100.5" } }),
        silo: on({ bootTimeout: 900, connection: { host: "198.51.100.6" } }),
      },
    });
    const { plans } = await complete;
    assert.deepEqual(
      plans.map((plan) => bootTimeoutOf(edgeMachine(plan))),
      [undefined, 300, 300, 900],
    );
  });
});

describe("what a Cluster gives other resources", () => {
  const providers = (graph) => graph.ofType("pulumi:providers:kubernetes");

  it("is one Kubernetes provider, for a program that asks, which goes before the nodes do", async () => {
    const nodes = { main, barn };
    assert.deepEqual(providers(await clusterGraph({ nodes })), []);
    let clusterId;
    const graph = await graphOf(() => {
      const cluster = new Cluster("k3s", { k3s, nodes });
      assert.equal(cluster.provider, cluster.provider);
      return { done: cluster.clusterId.apply((id) => (clusterId = id)) };
    });
    const [{ inputs, secretInputs, dependsOn }, ...others] = providers(graph);
    assert.deepEqual(others, []);
    assert.match(inputs.kubeconfig, /https:\/\/198.51.100.1:6443/);
    assert.deepEqual([inputs.clusterIdentifier, secretInputs], [clusterId, ["kubeconfig"]]);
    assert.ok(dependsOn.includes("k3s-barn/host"));
  });

  it("is no provider without a kubeconfig, which would be kubectl's own cluster", () =>
    graphOf(() => {
      const cluster = new Cluster("k3s", { k3s, join: { host: main.host, token: "word" } });
      assert.throws(() => cluster.provider, /Give join.ssh/);
    }));

  it("is facts that Workloads preview with before the cluster exists", async () => {
    const path = folderWith({
      "a.yaml.j2": `{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { last: "{\${ (cluster.nodes | last).name }$}" } }`,
    });
    const lastNodeWith = async (choose) => {
      const graph = await graphOf(() => {
        const nodes = { main: { ...main, host: unknown() }, barn };
        const { kubeconfig, clusterId, facts } = new Cluster("k3s", { k3s, nodes });
        const args = { kubeconfig, clusterId, cluster: choose(facts), manifests: [{ path }] };
        return { objects: new Workloads("apps", args).objects };
      });
      return graph.resources.find(({ name }) => name === "apps:ConfigMap/a").inputs.data.last;
    };
    assert.equal(await lastNodeWith((facts) => facts), "barn");
    assert.equal(await lastNodeWith(() => unknown()), "unknown-in-preview");
  });
});
