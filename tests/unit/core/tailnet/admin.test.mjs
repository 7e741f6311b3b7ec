// The lab has Headscale's calls. These are Tailscale's, as its own Go client makes them.
import assert from "node:assert/strict";
import { mock } from "node:test";
import { approveRoute, createKey, disableExpiry } from "../../../../dist/core/tailnet/admin.js";
import { deleteDevices, listDevices } from "../../../../dist/core/tailnet/devices.js";

const access = { apiKey: "tskey-api-1" };
const base = "https://api.tailscale.com/api/v2/";
const devices = [
  {
    nodeId: "n1",
    hostname: "barn",
    nodeKey: "nodekey:1",
    enabledRoutes: ["10.0.0.0/24"],
    keyExpiryDisabled: false,
  },
  { nodeId: "n2", hostname: "barn", nodeKey: "nodekey:2", keyExpiryDisabled: true },
  { nodeId: "n3", hostname: "laptop", nodeKey: "nodekey:3", keyExpiryDisabled: true },
];

describe("Tailscale's own API", () => {
  let changes;

  beforeEach(() => {
    changes = [];
    mock.method(globalThis, "fetch", async (url, { method, headers, body }) => {
      if (headers.authorization !== "Bearer tskey-api-1")
        return new Response("no", { status: 401 });
      if (url === `${base}tailnet/-/devices?fields=all`) return Response.json({ devices });
      changes.push([method, url.replace(base, ""), body && JSON.parse(body)]);
      return url.endsWith("/keys") ? Response.json({ key: "tskey-auth-1" }) : new Response("");
    });
  });

  afterEach(() => mock.restoreAll());

  it("makes a key that works once", async () => {
    assert.equal(await createKey(access, ["tag:k3s"]), "tskey-auth-1");
    const create = { reusable: false, ephemeral: false, preauthorized: true, tags: ["tag:k3s"] };
    assert.deepEqual(changes[0][2].capabilities, { devices: { create } });
  });

  it("approves a route beside the others, and ends only an expiry that there is", async () => {
    const [first, second] = await listDevices(access);
    await approveRoute(access, first, "10.0.0.0/24");
    await approveRoute(access, first, "10.42.1.0/24");
    for (const device of [first, second]) await disableExpiry(access, device);
    assert.deepEqual(changes, [
      ["POST", "device/n1/routes", { routes: ["10.0.0.0/24", "10.42.1.0/24"] }],
      ["POST", "device/n1/key", { keyExpiryDisabled: true }],
    ]);
  });

  it("deletes a node's earlier devices, and no other", async () => {
    await deleteDevices(access, "barn", "nodekey:2");
    assert.deepEqual(changes, [["DELETE", "device/n1", undefined]]);
  });

  it("names a key that is refused, without repeating it", async () => {
    await assert.rejects(listDevices({ apiKey: "old" }), {
      message: `${base.slice(0, -1)} refuses the API key`,
    });
  });
});
