import assert from "node:assert/strict";
import {
  decodeIncoming,
  incomingHosts,
  remainingHosts,
} from "../../../../dist/core/state/incoming-hosts.js";
import { edge } from "../../support/records.mjs";

const noteOf = (...names) =>
  incomingHosts("1d", {
    ssh: { user: "pi" },
    adminCidrs: ["198.51.100.0/24"],
    nodes: Object.fromEntries(names.map((name, index) => [name, edge("worker", index + 1)])),
  });

describe("the note of incoming hosts", () => {
  it("is read back with the login, and without what an uninstall does not need", () => {
    assert.deepEqual(decodeIncoming(JSON.stringify(noteOf("barn"))), {
      clusterId: "1d",
      spec: { ssh: { user: "pi" }, nodes: { barn: edge("worker", 1) } },
    });
  });

  it("keeps an earlier update's hosts until they are settled", () => {
    const note = remainingHosts(noteOf("barn", "shed"), noteOf("loft"), ["shed"]);
    assert.deepEqual(Object.keys(note.spec.nodes), ["barn", "loft"]);
    assert.equal(remainingHosts(note, undefined, ["barn", "loft"]), undefined);
  });
});
