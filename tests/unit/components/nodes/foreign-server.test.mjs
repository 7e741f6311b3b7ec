import assert from "node:assert/strict";
import { clusterGraph } from "../../support/graph.mjs";

const join = { host: "198.51.100.1", token: "K10beef::server:theirs" };
const nodes = {
  peer: { role: "ha", host: "198.51.100.2" },
  barn: { role: "worker", host: "198.51.100.3" },
};

describe("a Cluster that joins a foreign server", () => {
  it("gives nodes that server's address and token, and without a login leaves it alone", async () => {
    const graph = await clusterGraph({ join, nodes });
    for (const node of ["peer", "barn"]) {
      const { server, token, "agent-token": agentToken } = graph.config(node);
      assert.deepEqual(
        [server, token, agentToken],
        ["https://198.51.100.1:6443", join.token, undefined],
      );
    }
    const hosts = graph
      .ofType("command:remote:Command")
      .map(({ inputs }) => inputs.connection.host);
    assert.deepEqual(new Set(hosts), new Set(["198.51.100.2", "198.51.100.3"]));
    assert.deepEqual([graph.outputs.masterIp, graph.outputs.kubeconfig], [join.host, ""]);
  });

  it("with a login, keeps a roster there that retires the nodes when it goes", async () => {
    const graph = await clusterGraph({ join: { ...join, ssh: { user: "pat" } }, nodes });
    const { connection, delete: onDelete } = graph.command("k3s-roster").inputs;
    assert.deepEqual([connection.host, connection.user], [join.host, "pat"]);
    assert.match(onDelete, / dissolve$/);
    assert.match(graph.outputs.kubeconfig, /server: https:\/\/198\.51\.100\.1:6443/);
  });
});
