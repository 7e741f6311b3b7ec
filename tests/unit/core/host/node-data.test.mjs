import assert from "node:assert/strict";
import { parse } from "yaml";
import { serviceData } from "../../../../dist/core/host/node-data.js";

const node = {
  name: "barn",
  role: "worker",
  release: "v1.34.3+k3s1",
  config: { "node-name": "barn" },
  serverConfig: {},
  token: "token",
  secret: "secret",
};

describe("a node's service data", () => {
  const registration = { labels: { zone: "a" }, providerId: "hcloud://7", mtu: 1500 };

  it("restarts no node for what its cloud registers it with", () => {
    const [without, registered] = [serviceData(node), serviceData({ ...node, registration })];
    assert.equal(registered.fingerprint, without.fingerprint);
    assert.deepEqual(parse(registered.config)["kubelet-arg"], ["provider-id=hcloud://7"]);
  });

  it("leaves the user's own provider id and labels in force", () => {
    const config = { "kubelet-arg": ["provider-id=own://1"], "node-label": ["zone=b"] };
    assert.deepEqual(parse(serviceData({ ...node, config, registration }).config), config);
  });
});
