import assert from "node:assert/strict";
import { joinSettings } from "../../../../../dist/automation/operations/cluster/find-cluster.js";
import { edge, recordOf } from "../../../support/records.mjs";

describe("a call with a server's address and token", () => {
  const call = { masterIp: "198.51.100.2", token: "word" };

  it("joins that server where there is no cluster", () =>
    assert.deepEqual(joinSettings("farm", undefined, call, "."), {
      host: call.masterIp,
      token: "word",
    }));

  it("means k3span's own cluster also after its master has left", () => {
    const record = recordOf({ added: { nodes: { peer: edge("ha", 2) } } });
    assert.equal(joinSettings("farm", { record, resources: [] }, call, "."), undefined);
  });
});
