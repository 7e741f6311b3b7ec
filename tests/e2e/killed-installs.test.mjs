// Updates that save their state only at their end, with the engine killed before that.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startLightHosts } from "../lab/light/index.mjs";
import { succeeds } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { LightCluster } from "./support/light-cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("a large installation whose engine was killed", () => {
  const kill = "kill -9 of the engine too";
  let lab, carrier, hosts;
  const claims = (addresses) =>
    shell(
      lab,
      carrier,
      `cd /var/lib/light/hosts; for it in ${addresses.join(" ")}; do cat $it/etc/rancher/k3s/k3span/owner 2>/dev/null || :; done`,
    ).then((text) => text.match(/.+/g) ?? []);
  const json = async (cluster, ...args) =>
    JSON.parse(await succeeds(cluster.k3span(...args, "--json", "--dir", ".")));
  const failedNodes = async (cluster) => (await json(cluster, "list")).clusters[0].failedNodes;

  before(async () => {
    lab = await sharedLab();
    [carrier] = lab.hosts;
    hosts = await startLightHosts(lab, carrier, 70);
  });
  after(() => lab.resetHost(carrier.name));

  it("leaves no host of a founding that destroy does not clear", async () => {
    const addresses = hosts.addresses.slice(0, 34);
    const cluster = new LightCluster(lab, "many", { addresses, ssh: hosts.ssh }).describe();
    await interrupt(cluster, ["up", "--yes", "--dir", "."], /install, \d of \d: done/, kill);
    assert.notDeepEqual(await claims(addresses), []);
    assert.ok(!(await cluster.resources()).some(({ type }) => type.startsWith("command:")));
    assert.equal((await failedNodes(cluster)).length, 34);

    await json(cluster, "destroy", "--yes");
    assert.deepEqual(await claims(addresses), []);
  });

  it("leaves an add's hosts to remove-node, or to the same call, after any other update", async () => {
    const [master, ...addresses] = hosts.addresses.slice(35);
    const cluster = new LightCluster(lab, "many", { addresses: [master], ssh: hosts.ssh });
    await cluster.describe().apply();
    const nodes = addresses.map((host, index) => ({ name: `w${index}`, role: "worker", host }));
    const addition = (some) => {
      writeFileSync(join(cluster.dir, "more.json"), JSON.stringify(some));
      return ["add-node", "more.json"];
    };
    await interrupt(cluster, [...addition(nodes), "--dir", "."], /start, \d of \d: done/, kill);
    await cluster.apply();
    assert.equal((await failedNodes(cluster)).length, 34);

    const claimed = (await claims(addresses)).map((claim) => claim.split(" ")[1]);
    const [staying] = nodes.filter(({ name }) => name === claimed[0]);
    const leaving = nodes.map(({ name }) => name).filter((name) => name !== staying.name);
    const { plan } = await json(cluster, "remove-node", "--yes", ...leaving);
    assert.equal(plan.filter(({ action }) => action === "uninstall").length, 33);
    assert.equal((await claims(addresses)).length, 1);
    assert.deepEqual(await failedNodes(cluster), [staying.name]);

    await json(cluster, ...addition(nodes));
    assert.deepEqual(await failedNodes(cluster), []);
    const [stack] = await cluster.resources();
    assert.ok(stack.outputs.kubeconfig.plaintext, "The kubeconfig is still a secret output.");
    assert.equal(stack.outputs.incomingHosts, undefined);
  });
});
