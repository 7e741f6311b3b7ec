// The roster under targets and after interruptions. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { fails, succeeds } from "./support/cluster.mjs";
import { addOns, Farm } from "./support/farm.mjs";
import { pinPod } from "./support/faults.mjs";
import { actionsIn, assertStepsEnd, nodesDisturbed } from "./support/plans.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("the roster", () => {
  let farm, nodes;
  const changeNodes = (changes) => farm.configure({ nodes: (nodes = { ...nodes, ...changes }) });
  const changeBarn = (labels, taints) =>
    changeNodes({ barn: farm.entry("barn", "worker", { labels, taints }) });
  const names = async () => Object.keys(await farm.readiness());

  before(async () => {
    const lab = await sharedLab();
    farm = new Farm(lab, "roll", ["main", "peer", "barn", "shed"]);
    await farm.initProject();
    farm.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      reach: "private",
      k3s: { config: { disable: addOns } },
      timeouts: { drain: 4 },
    });
    changeNodes({
      main: farm.entry("main", "master"),
      peer: farm.entry("peer", "ha"),
      shed: farm.entry("shed", "worker"),
    });
    changeBarn({ site: "hill", old: "" }, ["gpu=1:NoSchedule", "old:PreferNoSchedule"]);
    await succeeds(farm.up());
    await farm.fetchKubeconfig();
  });

  after(() => farm.wipe());

  it("changes its own labels and taints, and ends a cordon of k3span's but no other", async () => {
    await farm.kubectl("label", "node", "barn", "theirs=yes");
    await farm.kubectl("taint", "node", "barn", "theirs:PreferNoSchedule");
    await farm.kubectl("cordon", "shed", "peer");
    await farm.kubectl("annotate", "node", "shed", "k3span.io/drained=yes");
    changeBarn({ site: "valley" }, ["gpu=2:NoSchedule"]);
    assert.match(await succeeds(farm.pulumi("preview")), /labels\.site: "hill" → "valley"/);
    // Taints are also in config.yaml, for a node that registers anew.
    const planned = await farm.runAsPlanned("up");
    assert.deepEqual(actionsIn(planned), ["barn reconfigure", "barn relabel"]);
    assert.deepEqual(nodesDisturbed(planned.plan), []);

    const { metadata, spec } = await farm.get("node", "barn");
    assert.deepEqual(
      ["site", "old", "theirs"].map((key) => metadata.labels[key]),
      ["valley", undefined, "yes"],
    );
    assert.deepEqual(spec.taints.map(({ key, value = "" }) => key + value).sort(), [
      "gpu2",
      "theirs",
    ]);
    assert.deepEqual(await farm.cordoned(), ["peer"]);
    assert.ok(!("k3span.io/drained" in (await farm.get("node", "shed")).metadata.annotations));
  });

  it("does nothing in an update that leaves it out", async () => {
    changeBarn({ site: "moor" });
    changeNodes({ shed: undefined });
    await succeeds(farm.up("--target", farm.commandUrn("barn")));
    await succeeds(farm.up("--exclude", "**::k3s-roster", "--exclude", "**::k3s-shed**"));
    assert.equal((await farm.get("node", "barn")).metadata.labels.site, "valley");
    assert.deepEqual(await names(), ["barn", "main", "peer", "shed"]);
    assert.deepEqual(await farm.cordoned(), ["peer"]);
  });

  it("names the budget that then blocks a drain, and leaves the node in service", async () => {
    await pinPod(farm, "shed");
    const { plan } = await farm.json("up", "--dry-run");
    assert.deepEqual(plan.find(({ action }) => action === "drain").budgets, ["default/stubborn"]);
    const { stderr } = await fails(farm.k3span("up", "--yes"), [
      /^error: node shed: could not be drained[^]*stubborn/m,
      /shed: drain, 1 of 2: failed/,
    ]);
    assertStepsEnd(stderr);
    assert.deepEqual(await farm.cordoned(), ["peer"]);
  });

  it("removes a server and a worker as planned, and undoes the failed update's labels", async () => {
    await farm.kubectl("delete", "pdb/stubborn", "pod/stubborn", "--now");
    changeBarn({ site: "valley" }, ["gpu=2:NoSchedule"]);
    changeNodes({ peer: undefined });
    const { plan } = await farm.runAsPlanned("up");
    assert.deepEqual(
      plan.filter(({ steps }) => steps).map(({ node, steps }) => `${node}: ${steps.join(" ")}`),
      [
        "barn: configure",
        "barn: label",
        "peer: drain leave-etcd delete-node",
        "shed: drain delete-node",
      ],
    );
    assert.deepEqual(await names(), ["barn", "main"]);
  });
});
