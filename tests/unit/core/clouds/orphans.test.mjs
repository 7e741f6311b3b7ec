import assert from "node:assert/strict";
import { finders } from "../../../../dist/core/clouds/orphans.js";

describe("finding a cloud's resource again", () => {
  const failing = (message) => ({ ask: () => Promise.reject(new Error(message)) });

  it("takes the providers' words for none as none, and no other error", async () => {
    const find = (message) =>
      finders["openstack:networking/router:Router"]({ name: "farm" }, failing(message));
    for (const message of [
      "No Router found",
      "reading ELBv2 Load Balancers: couldn't find resource",
      "No openstack_networking_floatingip_v2 found",
      "No Security Group found with name: farm",
      "Your query returned no results. Please change your search criteria and try again.",
    ])
      assert.deepEqual(await find(message), []);
    for (const message of ["More than one Router found", "Resource not found: [GET /v3/auth]"])
      await assert.rejects(find(message), { message });
  });

  it("never asks for an AWS machine by a name that another cluster's may have", async () => {
    const tags = { Name: "main", ClusterName: "farm" };
    const find = finders["aws:ec2/instance:Instance"];
    await assert.rejects(find({ tags }, failing("asked")), /no K3spanName tag/);
  });

  it("passes over another's instance on an OpenStack port", async () => {
    const find = (name) =>
      finders["openstack:compute/instance:Instance"](
        { name: "farm-main", networks: [{ port: "p" }] },
        { ask: async () => ({ deviceId: "i", name }) },
      );
    assert.deepEqual([await find("farm-main"), await find("theirs")], [["i"], []]);
  });

  it("takes an OpenStack instance that cannot be read while it is built for the port's own", async () => {
    const ask = async (name) => {
      if (name === "networking/getPort") return { deviceId: "i" };
      throw new Error("Invalid power_state for instance i: BUILD");
    };
    const find = finders["openstack:compute/instance:Instance"];
    assert.deepEqual(await find({ name: "farm-main", networks: [{ port: "p" }] }, { ask }), ["i"]);
  });

  it("tells an OpenStack balancer from another's on the same network", async () => {
    const [ours, theirs] = ["a", "b"].map((digit) => digit.repeat(36));
    const ports = { 1: `octavia-lb-${theirs}`, 2: `ovn-lb-vip-${ours}`, 3: "farm-main" };
    const ask = async (_, { portId }) => ({ ids: Object.keys(ports), name: ports[portId] });
    const nameOf = async (id) => (id === ours ? "farm-api" : "shop");
    const find = finders["openstack:loadbalancer/loadBalancer:LoadBalancer"];
    assert.deepEqual(await find({ name: "farm-api" }, { ask, nameOf }), [ours]);
  });
});
