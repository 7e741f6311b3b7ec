// Updates that save their state only at their end, with the engine killed before that.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startLightHosts } from "../lab/light/index.mjs";
import { eventually, succeeds } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { interrupt, start, ways } from "./support/interrupt.mjs";
import { LightCluster, startApiServer } from "./support/light-cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import { configMap, deployment, listOf } from "./support/workloads.mjs";

describeSlow("a large installation whose engine was killed", () => {
  const kill = "kill -9 of the engine too";
  let lab, carrier, hosts;
  const json = (cluster, ...args) => cluster.json(...args, "--dir", ".");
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
    assert.notDeepEqual(await hosts.claims(addresses), []);
    assert.ok(!(await cluster.resources()).some(({ type }) => type.startsWith("command:")));
    assert.equal((await failedNodes(cluster)).length, 34);

    await json(cluster, "destroy", "--yes");
    assert.deepEqual(await hosts.claims(addresses), []);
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

    const claimed = (await hosts.claims(addresses)).map((claim) => claim.split(" ")[1]);
    const [staying] = nodes.filter(({ name }) => name === claimed[0]);
    const leaving = nodes.map(({ name }) => name).filter((name) => name !== staying.name);
    const { plan } = await json(cluster, "remove-node", "--yes", ...leaving);
    assert.equal(plan.filter(({ action }) => action === "uninstall").length, 33);
    assert.equal((await hosts.claims(addresses)).length, 1);
    assert.deepEqual(await failedNodes(cluster), [staying.name]);

    await json(cluster, ...addition(nodes));
    assert.deepEqual(await failedNodes(cluster), []);
    const [stack] = await cluster.resources();
    assert.ok(stack.outputs.kubeconfig.plaintext, "The kubeconfig is still a secret output.");
    assert.equal(stack.outputs.incomingHosts, undefined);
  });

  describe("with large manifests in the stack's file", () => {
    const up = ["up", "--yes", "--dir", "."];
    const filler = (name) => configMap(name, { text: "x".repeat(300_000) });
    const made = (names) =>
      shell(
        lab,
        carrier,
        `k3s kubectl get configmap ${names.join(" ")} -o name --ignore-not-found`,
      ).then((text) => text.match(/(?<=configmap\/).+/g) ?? []);

    before(() => startApiServer(lab, carrier));

    /** Its objects are in the cluster, and none is in its state. */
    async function killedFounding(names) {
      await hosts.wipe([carrier.address]);
      const cluster = new LightCluster(lab, "many", {
        addresses: [carrier.address],
        ssh: hosts.ssh,
      });
      cluster.withoutMetricsServer().describe({ manifests: [{ path: "apps" }] });
      // No node takes its pod, so the update waits.
      cluster.write("apps/all.json", listOf([...names.map(filler), deployment("unready")]));
      const running = start(cluster, up);
      await eventually(async () => {
        assert.deepEqual(await made(names), names, running.stderr);
        await shell(lab, carrier, "k3s kubectl get deployment unready");
      });
      ways[kill](running.pid);
      await running.ended;
      assert.ok(!(await cluster.resources()).some(({ type }) => type.startsWith("kubernetes:")));
      return cluster;
    }

    it("prunes the objects that have left the file since, and stores the others", async () => {
      const cluster = await killedFounding(["kept", "dropped"]);
      cluster.write("apps/all.json", listOf([filler("kept")]));
      await succeeds(cluster.k3span(...up, "--dry-run"));
      assert.deepEqual(await made(["kept", "dropped"]), ["kept", "dropped"]);

      await cluster.apply();
      assert.match(
        cluster.transcript,
        /ConfigMap\/dropped is deleted: only an update that was killed/,
      );
      assert.doesNotMatch(cluster.transcript, /incomingHosts\) will not show/);
      assert.deepEqual(await made(["kept", "dropped"]), ["kept"]);
      await cluster.fetchKubeconfig();
      assert.ok(!(await cluster.exists("deployment", "unready")));

      cluster.configure({ manifests: [] });
      assert.deepEqual((await cluster.apply()).changes.objects.deleted, ["ConfigMap/kept"]);
    });

    it("prunes them all if the file has no workloads any more", async () => {
      const cluster = await killedFounding(["first", "second"]);
      cluster.configure({ manifests: undefined });
      await cluster.apply();
      assert.deepEqual(await made(["first", "second"]), []);
    });
  });
});
