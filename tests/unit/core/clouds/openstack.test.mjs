import assert from "node:assert/strict";
import { devNull } from "node:os";
import { loginOf, loosePattern } from "../../../../dist/core/clouds/openstack-images.js";
import { openstack } from "../../../../dist/core/clouds/openstack.js";
import { rulesOf } from "../../support/clouds.mjs";

const { check, problems, warnings } = rulesOf("openstack", { flavor: "m1.large" });

describe("OpenStack's rules", () => {
  it("need only a flavour", () => {
    assert.deepEqual(Object.keys(rulesOf("openstack", {}).problems()), ["nodes.main.flavor"]);
  });

  it("refuse what Nova would", () => {
    const found = problems({
      nodes: { main: { tags: { "a/b": "c" }, cloudInit: "#!".padEnd(49150) } },
    });
    assert.match(found["nodes.main.tags"], /"a\/b"/);
    assert.match(found["nodes.main.cloudInit"], /takes 49149/);
  });

  it("take a floating address for one node only", () => {
    const withAddress = (floatingIp) => problems({ nodes: { batch: { count: 2, floatingIp } } });
    assert.match(withAddress("203.0.113.5")["nodes.batch-1.floatingIp"], /taken by batch-0/);
    assert.match(withAddress("public")["nodes.batch.floatingIp"], /address or id/);
  });

  it("want one pool for a new network, since its router has one gateway", () => {
    const nodes = { batch: { floatingIpPool: "other" } };
    assert.match(problems({ nodes })["nodes.batch.floatingIpPool"], /same as on main/);
    check({ nodes, settings: { network: "lab" } });
  });

  it("want servers behind a load balancer all public or all private", () => {
    const spec = (floatingIp) => ({
      nodes: { peer: { role: "ha", floatingIp } },
      apiLoadBalancer: true,
    });
    check(spec("203.0.113.5"));
    assert.match(problems(spec(false))["nodes.peer.floatingIp"], /load balancer/);
  });

  it("keep servers to one cloud, region and network", () => {
    for (const key of ["cloudName", "region", "network"]) {
      assert.match(problems({ nodes: { peer: { role: "ha", [key]: "b" } } })["nodes.peer"], /etcd/);
    }
  });

  it("warn of OVN's open listener, and of a disk size without a volume", () => {
    const spec = { adminCidrs: ["192.0.2.7/32"], apiLoadBalancer: true };
    assert.doesNotMatch(warnings({ ...spec, settings: { diskSize: 40 } }), /OVN|diskSize/);
    assert.match(warnings({ ...spec, settings: { loadBalancerProvider: "ovn" } }), /OVN/);
    assert.match(
      warnings({ settings: { diskSize: 40, bootFromVolume: false } }),
      /no effect on main/,
    );
  });

  it("match an image's name loosely only when it is a distribution and a release", () => {
    const pattern = new RegExp(loosePattern("ubuntu-24.04").replace("(?i)", ""), "i");
    const names = ["Ubuntu 24.04 LTS", "ubuntu_24.04", "Ubuntu 24x04", "my ubuntu 24.04"];
    assert.deepEqual(
      names.filter((name) => pattern.test(name)),
      names.slice(0, 2),
    );
    assert.equal(loosePattern("golden (v2)"), undefined);
  });

  it("know the login of common images", () => {
    const logins = ["Debian 13", "CentOS-Stream-9", "Fedora-CoreOS-41", "golden"].map(loginOf);
    assert.deepEqual(logins, ["debian", "cloud-user", undefined, undefined]);
  });

  it("need an openrc file's variables, or a clouds.yaml", () => {
    const missing = (env, settings = {}) => openstack.missingCredentials(settings, env);
    const OS_AUTH_URL = "https://keystone.invalid";
    assert.match(missing({ OS_AUTH_URL }), /openrc/);
    assert.equal(missing({ OS_AUTH_URL, OS_APPLICATION_CREDENTIAL_SECRET: "a" }), undefined);
    assert.match(missing({ HOME: devNull }, { cloudName: "lab" }), /"lab" needs a clouds.yaml/);
    assert.equal(missing({ OS_CLOUD: "lab", OS_CLIENT_CONFIG_FILE: devNull }), undefined);
  });
});
