// The cases of lifecycle.test.mjs that take longer. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "yaml";
import { folderWith } from "../support/files.mjs";
import { fails, succeeds } from "./support/cluster.mjs";
import { addOns, Farm, problemsIn } from "./support/farm.mjs";
import { blockDrain, fillDisk } from "./support/faults.mjs";
import { k3sConfig } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { actionsIn, assertStepsEnd, skippedIn } from "./support/plans.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const everyone = ["barn", "main", "shed"];

/** Gives the suite that calls it a server and two workers on the oldest release. */
function withFarm(name, receive) {
  let farm;
  before(async () => {
    const lab = await sharedLab();
    farm = new Farm(lab, name, ["main", "barn", "shed"]);
    Object.assign(farm.env, lab.clouds.credentials);
    await farm.initProject();
    farm.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      timeouts: { drain: 5 },
      nodes: {
        main: farm.entry("main", "master"),
        barn: farm.entry("barn", "worker"),
        shed: farm.entry("shed", "worker"),
      },
    });
    limitPods(farm, 100);
    await succeeds(farm.up());
    await farm.fetchKubeconfig();
    receive(lab, farm);
  });
  after(() => farm.wipe());
}

/** The second argument lets the newest release run on a machine with cgroup v1. */
function limitPods(farm, count) {
  const config = { disable: addOns, "kubelet-arg": [`max-pods=${count}`, "fail-cgroupv1=false"] };
  farm.configure({ k3s: { version: "v1.33", config } });
}

const podLimits = (farm) => farm.ask("grep -o 'max-pods=[0-9]*' /etc/rancher/k3s/config.yaml");
const tokenOf = async (farm, node) => (await k3sConfig(farm.lab, farm.hosts[node])).token;

describeSlow("unfinished work", () => {
  let lab, farm;
  withFarm("halfway", (...given) => ([lab, farm] = given));

  it("of a config change is not taken back by a cloud's new worker, or by a repair", async () => {
    limitPods(farm, 90);
    const freeDisk = await fillDisk(lab, farm.hosts.shed, "/etc/rancher/k3s");
    await fails(farm.k3span("up", "--yes"), [/node shed: its disk is full/], { seconds: 300 });
    await freeDisk();
    assert.equal((await farm.status()).unfinished[0].kind, "config");

    const onAws = ["--cloud", "aws", "--set", "region=eu-west-2", "--set", "instanceType=t3.large"];
    const added = await farm.runAsPlanned("add-node", "--name=far", "--role=worker", ...onAws);
    const repaired = await farm.runAsPlanned("repair", "barn");
    for (const { node } of [...added.plan, ...repaired.plan]) assert.notEqual(node, "main");
    assert.deepEqual(Object.values(await podLimits(farm)), Array(3).fill("max-pods=90"));
    await farm.runAsPlanned("remove-node", "far");
    assert.deepEqual((await farm.status()).problems, []);
  });

  it("of a rotation in which a worker timed out is finished by the command that status names", async () => {
    const oldToken = await tokenOf(farm, "shed");
    farm.configure({ timeouts: { start: 40 } });
    await succeeds(farm.up());
    const dropIn = "/run/systemd/system/k3s-agent.service.d";
    await farm.shell(
      "shed",
      `mkdir -p ${dropIn}; printf '[Service]\\nExecStartPre=/bin/sleep 600\\n' >${dropIn}/hang.conf`,
    );
    const rotation = farm.k3span("rotate-token", "--yes");
    assertStepsEnd((await fails(rotation, [/node shed: /], { seconds: 300 })).stderr);
    await farm.shell("shed", `rm -r ${dropIn}; systemctl daemon-reload`);
    const newToken = await tokenOf(farm, "barn");
    assert.notEqual(newToken, oldToken);

    const [{ kind, command }] = (await farm.status()).unfinished;
    assert.deepEqual([kind, command], ["rotate-token", "k3span up"]);
    for (const other of [["rotate-token"], ["repair", "shed"], ["upgrade"]])
      await farm.json(...other, "--dry-run");
    assert.deepEqual(actionsIn(await farm.runAsPlanned("up")), ["shed renew"]);
    assert.deepEqual(
      [await tokenOf(farm, "shed"), await tokenOf(farm, "barn")],
      [newToken, newToken],
    );
    await farm.assertLevel(everyone, lab.versions[0]);
  });

  it("of an upgrade leaves a host its old binary until its turn, so that a reboot is safe", async () => {
    const [oldest, , newest] = lab.versions;
    farm.configure({ timeouts: { drain: 5 } });
    await succeeds(farm.up());
    const unblock = await blockDrain(farm, "barn");
    const upgrade = farm.k3span("upgrade", "--to", "v1.34", "--yes");
    await fails(upgrade, [/node barn: could not be drained/], { seconds: 300 });
    await farm.sleep("shed");
    await farm.wake("shed");
    assert.equal((await farm.binaries()).shed, oldest);
    await farm.assertLevel(["shed"], oldest);

    await unblock();
    assert.deepEqual(actionsIn(await farm.runAsPlanned("up")), ["barn upgrade", "shed upgrade"]);
    await farm.assertLevel(everyone, newest);
  });

  it("leaves no trace of the older channel that the stack file names", async () => {
    await succeeds(farm.up("--expect-no-changes"));
    assert.deepEqual((await farm.json("upgrade", "--dry-run")).plan, []);
    const { stackFile } = await farm.json("export");
    assert.equal(parse(stackFile).config["k3span:k3s"].version, "v1.34");
  });

  it("of a restore makes other commands refuse, and name the one that finishes it", async () => {
    const file = join(folderWith(), "backup.tar.gz");
    await succeeds(farm.k3span("backup", file));
    const restore = ["restore", file];
    const loading = /main: restore-data, .*…/;
    await interrupt(farm, [...restore, "--yes"], loading, "kill -9 of the engine too");
    for (const other of [["up"], ["rotate-certs"], ["repair", "barn"]])
      await fails(farm.k3span(...other, "--yes"), [/k3span restore/], { code: 2 });
    await fails(farm.up(), [/k3span restore/]);

    await succeeds(farm.k3span(...restore, "--yes"));
    await farm.assertLevel(everyone, lab.versions[2]);
    await succeeds(farm.up("--expect-no-changes"));
  });
});

describeSlow("a worker that is away", () => {
  let lab, farm;
  withFarm("away", (...given) => ([lab, farm] = given));

  it("is passed over by plain pulumi up, and brought level by k3span up", async () => {
    await farm.sleep("shed");
    limitPods(farm, 90);
    await succeeds(farm.up());
    assert.match(farm.transcript, /node shed does not answer, and is passed over/);
    await farm.wake("shed");
    assert.deepEqual((await farm.status()).behind, { shed: lab.versions[0] });
    assert.deepEqual(actionsIn(await farm.runAsPlanned("up")), ["shed reconfigure"]);
    assert.deepEqual(Object.values(await podLimits(farm)), Array(3).fill("max-pods=90"));
  });

  it("gets the token of a rotation, and of the one that ends a restore from before it", async () => {
    const file = join(folderWith(), "backup.tar.gz");
    await succeeds(farm.k3span("backup", file));
    await farm.sleep("shed");
    for (const command of [["rotate-token"], ["restore", file]])
      assert.deepEqual(skippedIn(await farm.runAsPlanned(...command)), ["shed"]);
    await farm.wake("shed");
    await farm.runAsPlanned("up");
    assert.equal(await tokenOf(farm, "shed"), await tokenOf(farm, "barn"));
    await farm.assertLevel(everyone, lab.versions[0]);
  });

  it("is not passed over by a command that names it", async () => {
    await farm.sleep("shed");
    await fails(farm.k3span("repair", "shed", "--yes"), [/node shed: /], { seconds: 400 });
    await farm.wake("shed");
    await succeeds(farm.k3span("up", "--yes"));
    await farm.assertLevel(everyone, lab.versions[0]);
  });

  it("catches up over two minor versions, one at a time", async () => {
    const releases = [lab.versions.at(-1), lab.nextMinorRelease];
    await farm.sleep("shed");
    for (const release of releases)
      assert.deepEqual(skippedIn(await farm.runAsPlanned("upgrade", "--to", release)), ["shed"]);
    await farm.wake("shed");
    assert.ok(problemsIn(await farm.status()).includes("shed behind"));

    const { plan } = await farm.runAsPlanned("up");
    assert.deepEqual(
      plan.map(({ node, release }) => [node, release]),
      [["shed", { from: lab.versions[0], to: lab.nextMinorRelease }]],
    );
    await farm.assertLevel(everyone, lab.nextMinorRelease);
    const log = await farm.shell("shed", "journalctl -b -u k3s-agent -o cat");
    const started = [...log.matchAll(/Starting k3s agent (v\S+)/g)].map(([, release]) => release);
    assert.deepEqual([...new Set(started)], [lab.versions[0], ...releases]);
  });

  it("is a worker: a server that does not answer fails the change", async () => {
    await farm.sleep("main");
    limitPods(farm, 80);
    await fails(farm.k3span("up", "--yes"), [/node main: /], { seconds: 400 });
    assert.deepEqual(Object.values(await podLimits(farm)), Array(2).fill("max-pods=90"));
  });
});
