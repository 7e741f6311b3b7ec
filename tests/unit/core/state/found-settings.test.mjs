import assert from "node:assert/strict";
import { overFound, stillFound } from "../../../../dist/core/state/found-settings.js";

const found = {
  reach: "private",
  k3s: { config: { disable: ["traefik"], "cluster-domain": "farm" } },
  nodes: {
    barn: { host: "192.0.2.2", privateAddress: "10.0.0.2", config: { debug: true, v: "2" } },
  },
};
const barn = { role: "worker", host: "192.0.2.2" };

describe("the settings that an adoption found", () => {
  it("lie beneath the user's, key by key", () => {
    const spec = { k3s: { config: { disable: [], debug: false } }, nodes: { barn } };
    assert.deepEqual(overFound(spec, found), {
      reach: "private",
      k3s: { config: { disable: [], "cluster-domain": "farm", debug: false } },
      nodes: { barn: { ...barn, privateAddress: "10.0.0.2", config: { v: "2" } } },
    });
  });

  it("give no address to a node that has moved", () => {
    const { nodes } = overFound({ nodes: { barn: { ...barn, host: "192.0.2.9" } } }, found);
    assert.equal(nodes.barn.privateAddress, undefined);
  });

  it("do not come back once the file has taken them over, or their node has left", () => {
    const file = { k3s: { config: { disable: [] } }, nodes: { barn: { config: { v: "3" } } } };
    const kept = stillFound(found, file, () => true);
    assert.deepEqual(kept.k3s.config, { "cluster-domain": "farm" });
    assert.deepEqual(kept.nodes.barn.config, { debug: true });
    assert.deepEqual(stillFound(found, {}, () => false).nodes, {});
  });
});
