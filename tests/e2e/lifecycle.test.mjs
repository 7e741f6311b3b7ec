// Changes to a running server and two workers, one of which is often in the way or away. Each test
// starts where the last one ended. lifecycle-rare.test.mjs has the slower cases.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { folderWith } from "../support/files.mjs";
import { fails, jsonOf, succeeds } from "./support/cluster.mjs";
import { addOns, Farm, problemsIn } from "./support/farm.mjs";
import { blockDrain } from "./support/faults.mjs";
import { assertClean, k3sConfig } from "./support/hosts.mjs";
import { actionsIn, assertStepsEnd, skippedIn } from "./support/plans.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const secret = `secret${Math.random().toString(36).slice(2)}key`;
const everyone = ["barn", "main", "shed"];

describe("the lifecycle of nodes", () => {
  let lab, farm, oldest, middle, newest;
  let k3s = { version: "v1.33", config: { disable: addOns, "kubelet-arg": ["max-pods=100"] } };

  const changeK3s = (keys) => farm.configure({ k3s: (k3s = { ...k3s, ...keys }) });
  const labelBarn = (site) =>
    farm.configure({
      nodes: {
        main: farm.entry("main", "master", { ha: true }),
        barn: farm.entry("barn", "worker", { labels: { site } }),
        shed: farm.entry("shed", "worker"),
      },
    });
  const configOf = (node) => k3sConfig(lab, farm.hosts[node]);
  const entryOf = ({ plan }, name) => plan.find(({ node }) => node === name);

  before(async () => {
    lab = await sharedLab();
    [oldest, middle, newest] = lab.versions;
    farm = new Farm(lab, "edge", ["main", "barn", "shed", "silo"]);
    await farm.initProject();
    farm.configure({ ssh: { user: lab.user, keyPath: lab.keyPath }, reach: "private", k3s });
    labelBarn("hill");
    await succeeds(farm.up());
    await farm.fetchKubeconfig();
  });

  after(() => farm.wipe());

  it("changes no node's Commands for other time limits", async () => {
    farm.configure({ timeouts: { install: 500, start: 200, ready: 200, drain: 4 } });
    const { steps } = await jsonOf(farm.pulumi("preview", "--json", "--show-sames"));
    const commands = steps.filter(({ urn }) => /::k3s-\w+\/(host|service)$/.test(urn));
    assert.deepEqual(
      commands.map(({ op }) => op),
      Array(6).fill("same"),
    );
  });

  it("plans a label from old to new, and sets it with no restart", async () => {
    labelBarn("valley");
    const planned = await farm.runAsPlanned("up");
    assert.deepEqual(actionsIn(planned), ["barn relabel"]);
    assert.deepEqual(planned.changes.nodes.changed, ["barn"]);
    const { changes, drained, restarted } = entryOf(planned, "barn");
    assert.deepEqual(changes, [{ path: "labels.site", before: "hill", after: "valley" }]);
    assert.deepEqual([drained, restarted], [false, false]);
    assert.equal((await farm.get("node", "barn")).metadata.labels.site, "valley");
  });

  it("touches no other node when an edited version is applied to one worker", async () => {
    farm.configure({ k3s: { ...k3s, version: middle } });
    const targets = ["host", "service"].flatMap((it) => ["--target", farm.commandUrn("barn", it)]);
    // A kubelet may not be newer than the servers, so the worker cannot go first.
    const refusal = /node barn: would run k3s \S+ ahead of the server main.* without --target/;
    const disturbed = await farm.disturbedBy(() => fails(farm.up(...targets), [refusal]));
    assert.deepEqual(disturbed, []);
    assert.deepEqual(await farm.cordoned(), []);
    assert.deepEqual(await farm.binaries(), { main: oldest, barn: oldest, shed: oldest, silo: "" });
    farm.configure({ k3s });
  });

  describe("in an upgrade that stops halfway", () => {
    let unblock;

    before(async () => (unblock = await blockDrain(farm, "shed")));

    it("foresees the budget that stops it, and leaves that node in service", async () => {
      const upgrade = ["upgrade", "--to", middle];
      const planned = await farm.json(...upgrade, "--dry-run");
      assert.deepEqual(actionsIn(planned), ["barn upgrade", "main upgrade", "shed upgrade"]);
      for (const { node, release, drained, restarted, budgets } of planned.plan) {
        assert.deepEqual([release, drained, restarted], [{ from: oldest, to: middle }, true, true]);
        assert.deepEqual(budgets, node === "shed" ? ["default/anchor"] : undefined);
      }

      const blocked = [/node shed: could not be drained[^]*anchor-/, /shed: drain, .*: failed/];
      const { stderr } = await fails(farm.k3span(...upgrade, "--yes"), blocked, { seconds: 300 });
      assertStepsEnd(stderr);
      await farm.assertLevel(["main", "barn"], middle);
      await farm.assertLevel(["shed"], oldest);
    });

    it("says how far it got, blames no upgraded node, and has the rest still to do", async () => {
      const progress = `upgrade to ${middle} unfinished: 2 of 3`;
      const [listed, status, rest] = await Promise.all([
        succeeds(farm.k3span("list")),
        farm.status(),
        farm.json("upgrade", "--dry-run"),
      ]);
      assert.ok(listed.includes(progress), listed);
      assert.ok(status.unfinished[0].message.includes(progress), status.unfinished[0].message);
      assert.deepEqual(
        everyone.map((node) => status.nodes[node].kubeletVersion),
        [middle, middle, oldest],
      );
      assert.deepEqual(
        problemsIn(status).filter((problem) => !problem.startsWith("shed ")),
        ["cluster unfinished"],
      );
      assert.deepEqual(actionsIn(rest), ["shed upgrade"]);
    });

    it("adds a worker, which costs at most 14 KB of state, and removes it again", async () => {
      const stateSize = async () => (await succeeds(farm.pulumi("stack", "export"))).length;
      const before = await stateSize();
      const added = await farm.runAsPlanned(...farm.addition("silo", "worker"));
      assert.deepEqual(actionsIn(added), ["silo install"]);
      assert.equal((await farm.readiness()).silo, true);
      const cost = (await stateSize()) - before;
      assert.ok(cost > 2000 && cost <= 14_000, `It costs ${cost} bytes.`);

      const removed = await farm.runAsPlanned("remove-node", "silo");
      assert.deepEqual(actionsIn(removed), ["silo drain", "silo uninstall"]);
      await assertClean(lab, farm.hosts.silo);
    });

    it("is finished by plain pulumi up, although the stack file names an older channel", async () => {
      await unblock();
      assert.deepEqual(await farm.disturbedBy(() => succeeds(farm.up())), ["shed"]);
      await farm.assertLevel(everyone, middle);
      const [status, exported] = await Promise.all([farm.status(), farm.json("export")]);
      assert.deepEqual([status.problems, status.unfinished], [[], []]);
      assert.equal(parse(exported.stackFile).config["k3span:k3s"].version, middle);
    });
  });

  describe("with a worker that is asleep", () => {
    before(() => farm.sleep("shed"));

    it("shows a config change from old to new, and makes it on the others", async () => {
      const changed = { "kubelet-arg": ["max-pods=90"], "etcd-s3-secret-key": secret };
      changeK3s({ config: { ...k3s.config, ...changed } });
      const preview = await succeeds(farm.pulumi("preview"));
      assert.match(preview, /node barn: reconfigure; not drained, restarted/);
      assert.match(preview, /config\.kubelet-arg: \["max-pods=100"\] → \["max-pods=90"\]/);
      assert.match(preview, /config\.etcd-s3-secret-key: \(none\) → \[secret\]/);
      assert.match(preview, /node shed does not answer/);

      const planned = await farm.runAsPlanned("up");
      assert.deepEqual(actionsIn(planned), ["barn reconfigure", "main reconfigure"]);
      assert.deepEqual(skippedIn(planned), ["shed"]);
      assert.deepEqual(entryOf(planned, "barn").changes, [
        { path: "config.kubelet-arg", before: ["max-pods=100"], after: ["max-pods=90"] },
      ]);
      assert.equal((await configOf("main"))["etcd-s3-secret-key"], secret);
      assert.ok(!farm.transcript.includes(secret));
    });

    it("repairs another node, and neither restarts the server nor takes that change back", async () => {
      assert.deepEqual(actionsIn(await farm.runAsPlanned("repair", "barn")), ["barn repair"]);
      for (const node of ["main", "barn"])
        assert.deepEqual((await configOf(node))["kubelet-arg"], ["max-pods=90"]);
    });

    it("upgrades the others", async () => {
      const planned = await farm.runAsPlanned("upgrade", "--to", newest);
      assert.deepEqual(actionsIn(planned), ["barn upgrade", "main upgrade"]);
      assert.deepEqual(skippedIn(planned), ["shed"]);
      await farm.assertLevel(["main", "barn"], newest);
    });

    it("rotates the tokens on the others", async () => {
      const before = await configOf("barn");
      const planned = await farm.runAsPlanned("rotate-token");
      assert.deepEqual(actionsIn(planned), ["barn renew", "main renew"]);
      assert.deepEqual(skippedIn(planned), ["shed"]);
      assert.notEqual((await configOf("barn")).token, before.token);
    });

    it("restores a backup on the others", async () => {
      const file = join(folderWith(), "backup.tar.gz");
      await farm.kubectl("create", "configmap", "in-the-backup");
      await succeeds(farm.k3span("backup", file));
      await farm.kubectl("create", "configmap", "too-late");

      const planned = await farm.runAsPlanned("restore", file);
      assert.deepEqual(actionsIn(planned), ["barn restore", "main restore"]);
      assert.deepEqual(skippedIn(planned), ["shed"]);
      const left = ["get", "configmap", "in-the-backup", "too-late", "--ignore-not-found"];
      assert.equal(await farm.kubectl(...left, "-o", "name"), "configmap/in-the-backup\n");
      await farm.assertLevel(["main", "barn"], newest);
    });

    it("shows it as behind, and plain pulumi up brings it level once it wakes", async () => {
      const status = await farm.status();
      assert.deepEqual([status.behind, status.unfinished], [{ shed: middle }, []]);
      assert.ok(problemsIn(status).includes("shed behind"));

      await farm.wake("shed");
      assert.deepEqual(await farm.disturbedBy(() => succeeds(farm.up())), ["shed"]);
      await farm.assertLevel(everyone, newest);
      const [shed, barn] = await Promise.all([configOf("shed"), configOf("barn")]);
      assert.deepEqual([shed["kubelet-arg"], shed.token], [["max-pods=90"], barn.token]);
      assert.deepEqual((await farm.status()).problems, []);
    });
  });

  // A suite, since mocha runs those after the plain tests.
  describe("at the end", () => {
    it("changes nothing in a second up", () => succeeds(farm.up("--expect-no-changes")));

    it("is destroyed by plain pulumi from the state alone, with the hosts' scripts", async () => {
      for (const node of everyone) await farm.shell(node, "test -f /var/lib/k3span/v1/host.sh");
      writeFileSync(join(farm.dir, "program/main.js"), 'throw new Error("The program ran.");');
      await succeeds(farm.pulumi("destroy", "--yes", "--skip-preview"));
      for (const node of everyone) {
        await farm.shell(node, "test ! -e /var/lib/k3span");
        await assertClean(lab, farm.hosts[node]);
      }
    });
  });
});
