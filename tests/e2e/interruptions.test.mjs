// Commands that are stopped at each of their steps, with the state in S3.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { startS3 } from "./support/backends.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { when } from "./support/faults.mjs";
import { assertClean } from "./support/hosts.mjs";
import { interrupt, startUntil, ways } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const withEngine = "kill -9 of the engine too";

describeSlow("interrupted commands", () => {
  let lab, s3, cluster, master, host, add;
  const remove = ["remove-node", "barn", "--yes"];
  const listed = async () => {
    const [{ nodes, failedNodes }] = (await cluster.json("list")).clusters;
    return { up: Object.keys(nodes).sort(), failed: failedNodes };
  };

  async function assertGone() {
    assert.deepEqual(await cluster.readiness(), { main: true });
    await assertClean(lab, host);
  }

  /** The server goes on, and deletes the Node. */
  async function killRemovalInRoster() {
    const removal = await startUntil(cluster, remove, /retiring those that leave…/);
    await when(lab, master, "grep -qx barn /etc/rancher/k3s/k3span/leaving");
    ways[withEngine](removal.pid);
    await eventually(async () => assert.equal((await cluster.readiness()).barn, undefined));
  }

  before(async () => {
    lab = await sharedLab();
    [master, host] = lab.hosts;
    s3 = await startS3(lab);
    cluster = new TestCluster(lab, "farm", { ownBackend: true });
    writeFileSync(join(cluster.dir, "Pulumi.yaml"), "{ name: k3span, runtime: nodejs }");
    Object.assign(cluster.env, s3.env, { PULUMI_BACKEND_URL: s3.url });
    add = [
      "add-node",
      "--name",
      "barn",
      "--role",
      "worker",
      "--host",
      host.address,
      "--ssh-user",
      lab.user,
      "--ssh-key",
      lab.keyPath,
    ];
    await succeeds(cluster.addNode({ name: "main", role: "master", host: master.address }));
    await cluster.fetchKubeconfig();
  });

  after(() => s3.stop());

  // Each run gets one step further than the last, and has to recover from it first.
  it("finishes an add that was killed, engine and all, at each step", async () => {
    for (const step of [/install, \d of \d…/, /start, \d of \d…/, /to be Ready.*…/])
      await interrupt(cluster, add, step, withEngine);
    assert.deepEqual(await listed(), { up: ["main"], failed: ["barn"] });
    await succeeds(cluster.k3span(...add));
    assert.deepEqual(await cluster.readiness(), { barn: true, main: true });
    const { deployment } = await jsonOf(cluster.pulumi("stack", "export"));
    assert.equal(deployment.pending_operations, undefined);
  });

  it("brings back a node whose removal was killed, before and after the record has lost it", async () => {
    await succeeds(cluster.k3span(...add));
    await killRemovalInRoster();
    assert.equal((await cluster.json(...add)).added, true);
    assert.deepEqual(await cluster.readiness(), { barn: true, main: true });

    await interrupt(cluster, remove, /uninstalling k3s…/, withEngine);
    for (const flags of [["--dry-run"], []]) {
      const { plan } = await jsonOf(cluster.k3span(...add, "--json", ...flags));
      assert.deepEqual(plan.at(-1).steps, ["check-host", "install", "start", "check-network"]);
    }
    assert.deepEqual(await cluster.readiness(), { barn: true, main: true });
  });

  it("holds up no other add for a node whose removal was killed", async () => {
    await killRemovalInRoster();
    await succeeds(cluster.addNode({ name: "shed", role: "worker", host: lab.hosts[2].address }));
    await succeeds(cluster.k3span("remove-node", "shed", "--yes"));
    await succeeds(cluster.k3span(...add));
  });

  it("finishes a removal that was killed, engine and all, at each step", async () => {
    for (const step of [/retiring those that leave…/, /uninstalling k3s…/])
      await interrupt(cluster, remove, step, withEngine);
    await succeeds(cluster.k3span(...remove));
    await assertGone();
    assert.deepEqual(await listed(), { up: ["main"], failed: [] });
  });

  it("stops cleanly on Ctrl-C, and when only the caller is killed", async () => {
    const { code, stderr } = await interrupt(cluster, add, /install, \d of \d…/, "Ctrl-C");
    assert.equal(code, 130, stderr);
    assert.match(stderr, /Stopped\. What was done is saved/);
    const resumed = await interrupt(
      cluster,
      add,
      /start, \d of \d…/,
      "kill -9 of its process group",
    );
    const cleared = await cluster.k3span(...remove);
    assert.equal(cleared.code, 0, cleared.stderr);
    assert.doesNotMatch(resumed.stderr + cleared.stderr, /Cleared the lock/);
    await assertGone();
  });

  it("waits only so long for another machine's lock, and unlock names and clears it", async () => {
    // The same lab under another host name, and with a home of its own.
    const rename = ["unshare", "--uts", "sh", "-c", 'hostname elsewhere && exec "$@"', "sh"];
    const elsewhere = {
      ...cluster,
      env: { ...cluster.env, K3SPAN_HOME: folderWith() },
      lab: { spawn: (argv, options) => lab.spawn([...rename, ...argv], options) },
    };
    const running = await startUntil(elsewhere, add, /install, \d of \d…/);
    ways[withEngine](running.pid);

    const busy = await fails(
      cluster.k3span(...remove, "--lock-timeout", "1", "--json"),
      [/locked by root@elsewhere/],
      { code: 4, seconds: 180 },
    );
    assert.equal(JSON.parse(busy.stdout).error.code, "busy");
    assert.match(
      await succeeds(cluster.k3span("unlock", "--yes")),
      /Cleared the lock on farm of root@elsewhere/,
    );
    await succeeds(cluster.k3span("destroy", "--yes"));
    await Promise.all([master, host].map((it) => assertClean(lab, it)));
  });
});
