import assert from "node:assert/strict";
import { workersAtOnce } from "../../../../dist/components/nodes/cluster-nodes.js";
import { clusterGraph } from "../../support/graph.mjs";
import { edgeWorkerUrns } from "../../../../dist/core/state/names.js";

describe("a Cluster with more workers than it declares at once", function () {
  this.timeout(60_000);
  const workers = Array.from({ length: workersAtOnce + 2 }, (_, index) => `w${1000 + index}`);
  const nodes = {
    main: { role: "master", host: "198.51.100.1" },
    ...Object.fromEntries(
      workers.map((name, index) => [name, { role: "worker", host: `203.0.113.${index + 1}` }]),
    ),
  };
  const last = `k3s-${workers.at(-1)}`;

  /** Whether the last worker's component comes before any worker's service. */
  function declaresAllAtOnce({ resources }) {
    const names = resources.map(({ name }) => name);
    return names.indexOf(last) < names.findIndex((name) => /^k3s-w\d+\/service$/.test(name));
  }

  it("declares the last once an earlier one is done, and gives them all to the roster", async () => {
    const graph = await clusterGraph({ nodes });
    assert.ok(!declaresAllAtOnce(graph));
    assert.deepEqual(Object.keys(graph.outputs.nodes).sort(), Object.keys(nodes).sort());
    assert.equal(
      graph.outputs.memory.nodes[workers.at(-1)].privateAddress,
      `10.0.0.${workers.length}`,
    );
    assert.ok(graph.command("k3s-roster").dependsOn.includes(`${last}/service`));
  });

  it("declares all where none can start before a controller that may need their facts", async () => {
    const k3s = {
      config: { "disable-cloud-controller": true, "kubelet-arg": ["cloud-provider=external"] },
    };
    assert.ok(declaresAllAtOnce(await clusterGraph({ nodes, k3s })));
  });
});

describe("the URNs by which a long list of workers is targeted", () => {
  const nodes = {
    main: { role: "master", host: "198.51.100.1" },
    barn: { role: "worker", host: "198.51.100.2" },
  };
  const tailnet = { reach: "tailnet", tailnet: { authKey: "tskey-auth-1" } };

  for (const [where, spec] of Object.entries({ "on a network": {}, "in a tailnet": tailnet })) {
    it(`are those of a worker's resources ${where}, and no others`, async () => {
      const { resources } = await clusterGraph({ nodes, ...spec });
      const registered = resources
        .filter(({ name }) => name.startsWith("k3s-barn"))
        .map(({ type, name }) => `${type}::${name}`);
      const targeted = edgeWorkerUrns("farm", "barn", spec === tailnet).map((urn) =>
        urn.split("$").pop(),
      );
      assert.deepEqual(targeted.sort(), registered.sort());
    });
  }
});
