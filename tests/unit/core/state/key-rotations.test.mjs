import assert from "node:assert/strict";
import { plannedNodes } from "../../../../dist/core/spec/plan.js";
import { credentialId, jumpId, withRotatedKey } from "../../../../dist/core/state/key-rotations.js";

const rotation = {
  key: "new",
  replaces: [credentialId({ key: "old" })],
  retired: [],
  nodes: ["barn"],
  jumpHosts: [jumpId("pi", "192.0.2.1", 22)],
};

function loginOf(name, node) {
  const spec = { ssh: { user: "pi", key: "old" }, nodes: { [name]: { role: "worker", ...node } } };
  return plannedNodes(withRotatedKey(spec, rotation))[0].ssh;
}

describe("the key that rotate-ssh-key stored", () => {
  const host = "192.0.2.2";
  const aws = { cloud: "aws", region: "eu-west-2", instanceType: "t3.large" };
  for (const [who, name, node, key] of [
    ["a host that lets it in", "barn", { host }, "new"],
    ["a host that was away, or came later", "shed", { host }, "old"],
    ["a host that has been given another since", "barn", { host, ssh: { key: "third" } }, "third"],
    ["a new machine on a cloud", "pool", aws, "new"],
    ["one that is made with the user's key pair", "pool", { ...aws, keyName: "mine" }, "old"],
  ])
    it(`leaves the ${key} key to ${who}`, () => assert.equal(loginOf(name, node).key, key));

  it("opens a jump host that is a node, also for a node that was away", () => {
    const { key, jump } = loginOf("shed", { host, ssh: { jump: { host: "192.0.2.1" } } });
    assert.deepEqual([key, jump.key], ["old", "new"]);
  });

  it("leaves any other jump host the key that it borrowed", () => {
    const { key, jump } = loginOf("barn", { host, ssh: { jump: { host: "192.0.2.7" } } });
    assert.deepEqual([key, jump.key], ["new", "old"]);
  });
});
