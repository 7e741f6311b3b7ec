import assert from "node:assert/strict";
import { clusterGraph } from "../support/graph.mjs";

const on = (role, last, more) => ({ role, host: `198.51.100.${last}`, ...more });
const nodes = { main: on("master", 1), peer: on("ha", 2), barn: on("worker", 4) };

describe("a Cluster in a tailnet", () => {
  const spec = { nodes, reach: "tailnet", tailnet: { apiKey: "tskey-api-1" } };
  let memory, graph;

  before(async () => {
    ({ memory } = (await clusterGraph(spec)).outputs);
    Object.values(memory.nodes).forEach(
      (node, index) => (node.publicAddress = `100.64.0.${index + 1}`),
    );
    memory.nodes.barn.viaTailnet = true;
    graph = await clusterGraph({ ...spec, memory });
  });

  it("keeps etcd private, and knows a worker by its tailnet address alone", () => {
    const addresses = (node) =>
      ["node-ip", "node-external-ip", "server"].map((key) => graph.config(node)[key]);
    assert.deepEqual(addresses("peer"), ["10.0.0.2", "100.64.0.2", "https://10.0.0.1:6443"]);
    assert.deepEqual(addresses("barn"), ["100.64.0.3", "100.64.0.3", "https://100.64.0.1:6443"]);
    assert.ok(graph.config("main")["tls-san"].includes("100.64.0.1"));
  });

  it("reaches a worker through a server, which is uninstalled after it", () => {
    const { inputs, dependsOn } = graph.command("k3s-barn/host");
    assert.deepEqual(
      [inputs.connection.host, inputs.connection.proxy.host],
      ["100.64.0.3", "198.51.100.1"],
    );
    assert.ok(dependsOn.includes("k3s-main/host") && dependsOn.includes("k3s-barn/tailnet"));
  });

  it("has the API key in no input but a secret one of the devices' resources", () => {
    const holders = graph.resources.filter(({ inputs }) =>
      JSON.stringify(inputs).includes("tskey-"),
    );
    assert.deepEqual(
      holders.map(({ name, secretInputs }) => `${name} ${secretInputs}`).sort(),
      ["barn", "main", "peer"].map((node) => `k3s-${node}/tailnet stdin`),
    );
  });

  it("keeps those resources when the API key goes, as their deletion deletes the devices", async () => {
    const keyed = await clusterGraph({ ...spec, tailnet: { authKey: "tskey-auth-1" }, memory });
    assert.deepEqual(
      keyed.ofType("command:local:Command").map(({ inputs }) => inputs.delete),
      Array(3).fill(undefined),
    );
  });

  it("stays in that tailnet", async () => {
    const changed = (keys) => clusterGraph({ nodes, memory, ...keys });
    await assert.rejects(changed({}), /reach: was fixed at "tailnet"/);
    await assert.rejects(
      changed({ reach: "tailnet", tailnet: { loginServer: "hs.example.com" } }),
      /loginServer: was fixed/,
    );
    await assert.rejects(
      changed({ ...spec, memory: { ...memory, tailnet: undefined } }),
      /only for a new cluster/,
    );
  });
});

describe("a Cluster with a virtual address", () => {
  it("gives it to the servers, the kubeconfig, and the workers on their network", async () => {
    const apiVip = "198.51.100.50";
    const far = on("worker", 5, { privateNetwork: "far" });
    const graph = await clusterGraph({ nodes: { ...nodes, far }, apiVip });
    assert.equal(graph.outputs.apiEndpoint, `https://${apiVip}:6443`);
    for (const server of ["main", "peer"]) {
      const { vip, packages } = graph.data(`k3s-${server}/service`);
      assert.deepEqual([vip, packages], [apiVip, "keepalived"]);
      assert.ok(graph.config(server)["tls-san"].includes(apiVip));
    }
    assert.equal(graph.data("k3s-barn/service").vip, undefined);
    assert.equal(graph.config("barn").server, `https://${apiVip}:6443`);
    assert.equal(graph.config("far").server, "https://198.51.100.1:6443");
  });
});
