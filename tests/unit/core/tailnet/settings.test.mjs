import assert from "node:assert/strict";
import { isWithin } from "../../../../dist/core/tailnet/membership.js";
import { deviceName, tailnetOf } from "../../../../dist/core/tailnet/settings.js";

const headscale = "https://hs.example.com";
const env = { HEADSCALE_BASE_URL: `${headscale}/`, HEADSCALE_API_KEY: "from-env" };
const memory = { nodes: {}, tailnet: { loginServer: headscale, apiKey: "stored" } };

function access(tailnet, last, variables) {
  const { loginServer, apiKey } = tailnetOf({ reach: "tailnet", tailnet }, last, variables);
  return [loginServer, apiKey];
}

describe("a cluster's tailnet", () => {
  it("takes the spec's key, then the environment's, then the stored one", () => {
    assert.deepEqual(access({ apiKey: "given" }, memory, env), [headscale, "given"]);
    assert.deepEqual(access({}, memory, env), [headscale, "from-env"]);
    assert.deepEqual(access({}, undefined, env), [headscale, "from-env"]);
    assert.deepEqual(access({}, memory, {}), [headscale, "stored"]);
    assert.deepEqual(access({ authKey: "reusable" }, memory, env), [headscale, undefined]);
  });

  it("sends a key to no server but its own", () => {
    const other = "https://other.example.com";
    assert.deepEqual(access({ loginServer: other }, undefined, env), [other, undefined]);
    assert.deepEqual(access({}, undefined, { HEADSCALE_API_KEY: "x" }), [undefined, undefined]);
    assert.deepEqual(access({}, { nodes: {}, tailnet: { apiKey: "ts" } }, env), [undefined, "ts"]);
    assert.deepEqual(access({ apiKey: "tskey-api-1" }, undefined, env), [undefined, "tskey-api-1"]);
  });

  it("names each node's device as one label that no other node has", () => {
    const long = "a".repeat(62);
    const nodes = [
      ["a.b", "1"],
      ["a-b", "1"],
      ["a-b", "2"],
      [`${long}x`, "1"],
      [`${long}y`, "1"],
    ];
    const names = nodes.map((it) => deviceName(...it));
    assert.equal(new Set(names).size, nodes.length);
    for (const name of names) assert.match(name, /^[a-z\d-]{1,63}$/);
  });

  it("takes a route for another cluster's only if it lies inside the pods' range", () => {
    const routes = [
      "10.42.3.0/24",
      "10.42.0.0/16",
      "10.0.0.0/8",
      "0.0.0.0/0",
      "10.44.0.0/24",
      "::/0",
    ];
    assert.deepEqual(
      routes.filter((it) => isWithin(it, "10.42.0.0/16")),
      routes.slice(0, 2),
    );
  });
});
