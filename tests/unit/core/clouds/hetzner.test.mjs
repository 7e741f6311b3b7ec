import assert from "node:assert/strict";
import { hetzner } from "../../../../dist/core/clouds/hetzner.js";
import { rulesOf } from "../../support/clouds.mjs";

const { check, problems, warnings } = rulesOf("hetzner", { location: "nbg1", serverType: "cx23" });

describe("Hetzner's rules", () => {
  it("need a location and a server type", () => {
    const paths = Object.keys(rulesOf("hetzner", {}).problems());
    assert.deepEqual(paths, ["nodes.main.location", "nodes.main.serverType"]);
  });

  it("refuse what a server cannot take", () => {
    const main = { diskSize: 80, cloudInit: "#!".padEnd(32769), tags: { team: "two words" } };
    const found = problems({ nodes: { main } });
    assert.match(found["nodes.main.diskSize"], /serverType decides/);
    assert.match(found["nodes.main.cloudInit"], /takes 32768/);
    assert.match(found["nodes.main.tags"], /"team"/);
    assert.match(problems({ tags: { "hetzner.cloud/a": "b" } })["nodes.main.tags"], /reserved/);
    assert.match(
      problems({ nodes: { main: { location: "rome" } } })["nodes.main.location"],
      /fsn1/,
    );
  });

  it("hold a network to 100 members, the load balancer among them", () => {
    const nodes = { batch: { count: 99 }, far: { count: 5, location: "ash" } };
    check({ nodes });
    assert.match(problems({ nodes, apiLoadBalancer: true }).nodes, /that of main would hold 101/);
  });

  it("hold the spread group to 10 servers", () => {
    check({ nodes: { peer: { role: "ha", count: 9 } } });
    assert.match(problems({ nodes: { peer: { role: "ha", count: 10 } } }).nodes, /these are 11/);
  });

  it("let servers span the locations of one network zone, and no more", () => {
    check({ nodes: { peer: { role: "ha", location: "hel1" } } });
    const peer = { role: "ha", location: "ash" };
    assert.match(problems({ nodes: { peer } })["nodes.peer"], /us-east/);
    const joined = { main: { privateNetwork: "vpn" }, peer: { ...peer, privateNetwork: "vpn" } };
    assert.match(
      problems({ nodes: joined, apiLoadBalancer: true })["nodes.peer"],
      /balancer joins one/,
    );
  });

  it("warn that a load balancer ignores adminCidrs", () => {
    const adminCidrs = ["192.0.2.7/32"];
    assert.match(warnings({ adminCidrs, apiLoadBalancer: true }), /cannot protect/);
    assert.doesNotMatch(warnings({ adminCidrs }), /cannot protect/);
  });

  it("need a token", () => {
    assert.match(hetzner.missingCredentials({}, {}), /HCLOUD_TOKEN/);
    assert.equal(hetzner.missingCredentials({}, { HCLOUD_TOKEN: "a" }), undefined);
  });
});
