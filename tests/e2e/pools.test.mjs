// Pools and their autoscaler, with the real scheduler. Each test starts where the last ended.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { checkout } from "../support/files.mjs";
import {
  apply,
  barePod,
  deployment,
  onePass,
  podSpec,
  startAutoscaler,
} from "./support/autoscaler.mjs";
import { CloudCluster } from "./support/clouds.mjs";
import { eventually, fails, jsonOf, succeeds } from "./support/cluster.mjs";
import { assertClean, k3sRuns, shell } from "./support/hosts.mjs";
import { reaches, ways } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import { keepDataOn } from "./support/volumes.mjs";

const KEEP = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const CHANGES = ["grow", "shrink", "retire", "clean-up", "fail"];
const changesIn = (decisions) =>
  decisions
    .filter(({ action }) => CHANGES.includes(action))
    .map(({ action, node, pool }) => `${action} ${node ?? pool}`);

describeSlow("pools", function () {
  this.bail(true);
  let lab, cluster, main, spares, spareNames, pools, large, mainRun, controller;

  const updates = () => jsonOf(cluster.pulumi("stack", "history", "--json", "--page-size", "200"));
  const instances = async () =>
    Object.values(await cluster.cloudResources()).filter(({ host }) => host);
  const podsOf = async (app) => (await cluster.get("pods", "-l", `app=${app}`)).items;
  const homesOf = async (app) => (await podsOf(app)).map(({ spec }) => spec.nodeName).sort();
  const runsOn = (app, nodes, seconds) =>
    eventually(async () => assert.deepEqual(await homesOf(app), nodes.toSorted()), seconds);
  const isRefused = ({ status }) => status.conditions?.some((it) => it.reason === "Unschedulable");
  const awaitRefusals = (app, count) =>
    eventually(async () => assert.equal((await podsOf(app)).filter(isRefused).length, count));
  /** Each of these pods needs a node for itself. */
  const want = async (replicas, waiting) => {
    await apply(cluster, deployment("web", replicas, large));
    await awaitRefusals("web", waiting);
  };
  const forgetFailures = () =>
    cluster.kubectl("delete", "configmap", "-n", "kube-system", "k3span-autoscaler");
  const setPools = (changes) => cluster.configure({ pools: (pools = { ...pools, ...changes }) });

  before(async () => {
    lab = await sharedLab();
    [main, ...spares] = lab.hosts.slice(0, 3);
    spareNames = spares.map(({ address }) => `spare-${address.replaceAll(".", "-")}`);
    // Every lab host has all of the machine's cores. This leaves each two, as the clouds say.
    const cores = Number(await shell(lab, main, "getconf _NPROCESSORS_ONLN"));
    const config = { "kubelet-arg": [`system-reserved=cpu=${cores - 2}`] };
    large = podSpec("1200m");
    cluster = new CloudCluster(lab, "elastic");
    await cluster.initProject();
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      k3s: { config: { disable: ["traefik"], ...config } },
      nodes: {
        main: {
          role: "master",
          host: main.address,
          taints: ["CriticalAddonsOnly=true:NoSchedule"],
        },
      },
    });
    setPools({
      spare: { hosts: spares.map((it) => it.address), min: 0, cpu: 2, memory: "2Gi", priority: 20 },
      burst: {
        cloud: "aws",
        region: "eu-west-2",
        instanceType: "t3.large",
        spot: true,
        max: 2,
        priority: 10,
      },
      last: { cloud: "hetzner", location: "nbg1", serverType: "cx23", max: 2 },
      tenant: { cloud: "openstack", flavor: "m1.large", max: 1, priority: -1 },
    });
  });

  afterEach(async function () {
    if (this.currentTest.state === "failed")
      console.log(controller?.decisions(), controller?.stderr);
    await lab.clouds.obstruct();
    await controller?.stop();
    controller = undefined;
  });

  it("start empty, and an idle pass opens no update", async () => {
    const { stderr } = await cluster.k3span("up", "--yes");
    assert.match(stderr, /Once the pools have members: SSH and the Kubernetes API are open/);
    await cluster.fetchKubeconfig();
    await cluster.assertReady(["main"]);
    [mainRun] = await k3sRuns(lab, [main]);

    const before = await updates();
    assert.deepEqual(await onePass(cluster), []);
    assert.deepEqual(await updates(), before);
  });

  it("fill the spare hosts first, in one update, as the dry run says", async () => {
    await want(2, 2);
    const before = await updates();
    const expected = spareNames.map((name) => `grow ${name}`);
    assert.deepEqual(changesIn(await onePass(cluster, "--dry-run")), expected);
    assert.deepEqual(await updates(), before);

    assert.deepEqual(changesIn(await onePass(cluster)), expected);
    await runsOn("web", spareNames);
    const [update, ...earlier] = await updates();
    assert.equal(earlier.length, before.length);
    assert.match(update.message, new RegExp(`^k3span autoscale ${spareNames.join(" ")} `));
    assert.deepEqual(await cluster.cloudResources(), {});
  });

  it("burst to AWS, which tells the size of its machines", async () => {
    controller = startAutoscaler(cluster);
    await want(3, 1);
    await runsOn("web", [...spareNames, "burst-0"], 240);
    assert.deepEqual(changesIn(controller.decisions()), ["grow burst-0"]);

    await fails(cluster.k3span("autoscale", "--once"), [/Another autoscaler is at work/], {
      code: 4,
    });
    await eventually(async () => assert.ok((await cluster.outputs()).nodes["burst-0"]));
    assert.equal(await controller.stop(), 0);
    assert.equal((await instances()).length, 1);
  });

  it("go on to Hetzner when AWS refuses, and leave nothing of that attempt", async () => {
    await lab.clouds.obstruct("refuse", /burst-1\/instance/);
    await want(4, 1);
    assert.deepEqual(changesIn(await onePass(cluster)), [
      "grow burst-1",
      "fail burst",
      "clean-up burst-1",
      "grow last-0",
    ]);
    await runsOn("web", [...spareNames, "burst-0", "last-0"]);
    assert.equal((await instances()).length, 2);
    await succeeds(cluster.k3span("status"));
  });

  it("keep their members through a plain pulumi up, and out of an export", async () => {
    await succeeds(cluster.up());
    await succeeds(cluster.up("--expect-no-changes"));
    await cluster.assertReady(["main", ...spareNames, "burst-0", "last-0"]);
    const exported = await succeeds(cluster.k3span("export"));
    assert.match(exported, /k3span:pools:/);
    assert.doesNotMatch(exported, /burst-0/);
  });

  it("add nothing for a pod that fits no pool, and tell it why", async () => {
    // No one waits for these, and they push the giant onto a second page of the API's list.
    const gated = podSpec("1", { schedulingGates: [{ name: "example.com/never" }] });
    const crowd = Array.from({ length: 500 }, (_, index) => barePod(`crowd-${index}`, gated));
    await apply(cluster, ...crowd, barePod("giant", podSpec("64")));
    await awaitRefusals("giant", 1);
    assert.deepEqual(changesIn(await onePass(cluster)), []);
    const selector = "involvedObject.name=giant,reason=NotTriggerScaleUp";
    const { items } = await cluster.get("events", "--field-selector", selector);
    assert.equal(items.length, 1);
    assert.match(
      items[0].message,
      /pool burst: a member has 2 cpu to give, and the pod asks for 64 cpu/,
    );
    assert.match(items[0].message, /pool tenant: a member has 4 cpu to give/);
    await cluster.kubectl(
      "delete",
      "--raw",
      "/api/v1/namespaces/default/pods?labelSelector=app!=web",
    );
  });

  it("retire and replace a spot instance that was taken back, and leave alone a host that is away", async () => {
    await forgetFailures();
    const { "burst-0": reclaimed } = await cluster.machines();
    // The pod of the host that is away stays on it for five minutes.
    await Promise.all([lab.clouds.remove(reclaimed.instanceId), lab.stopHost(spares[1].name)]);
    controller = startAutoscaler(cluster, "--scale-down-after", "5s");
    await eventually(async () => {
      assert.deepEqual(changesIn(controller.decisions()), ["retire burst-0", "grow burst-0"]);
      assert.notEqual((await cluster.machines())["burst-0"].instanceId, reclaimed.instanceId);
    }, 300);
    assert.equal((await cluster.readiness())[spareNames[1]], false);
    await lab.startHost(spares[1].name);
    await eventually(() => cluster.assertReady(["main", ...spareNames, "burst-0", "last-0"]));
    await runsOn("web", [...spareNames, "burst-0", "last-0"]);
  });

  it("leak no machine when the autoscaler and Pulumi are killed while a cloud makes one", async () => {
    await lab.clouds.obstruct("stall", /burst-1\/instance/);
    await want(5, 1);
    controller = startAutoscaler(cluster);
    await eventually(async () => assert.equal((await instances()).length, 3));
    ways["kill -9 of the engine too"](controller.pid);
    await controller.ended;
    await lab.clouds.obstruct();

    assert.deepEqual(changesIn(await onePass(cluster)), ["clean-up burst-1", "grow burst-1"]);
    await runsOn("web", [...spareNames, "burst-0", "burst-1", "last-0"]);
    const known = Object.values(await cluster.machines()).flatMap((it) => it.instanceId ?? []);
    assert.deepEqual((await instances()).map((it) => it.properties.id).sort(), known.sort());
  });

  it("change nothing while the backend or the API is out", async () => {
    const before = await updates();
    const waitsFor = (reason) =>
      eventually(() => assert.ok(controller.decisions().some((it) => reason.test(it.reason))));
    controller = startAutoscaler(cluster, "--scale-down-after", "5s", "--interval", "1s");
    await sleep(10_000);
    renameSync(cluster.stateDir, `${cluster.stateDir}.away`);
    await waitsFor(/no cluster named|no such file/);
    await want(0, 0);
    await sleep(15_000);
    await shell(lab, main, "systemctl stop k3s");
    renameSync(`${cluster.stateDir}.away`, cluster.stateDir);
    await waitsFor(/Cannot read the Kubernetes API/);

    assert.equal(await controller.stop(), 0);
    assert.deepEqual(changesIn(controller.decisions()), []);
    assert.deepEqual(await updates(), before);
    await shell(lab, main, "systemctl start k3s");
    [mainRun] = await k3sRuns(lab, [main]);
    await eventually(() =>
      cluster.assertReady(["main", ...spareNames, "burst-0", "burst-1", "last-0"]),
    );
  });

  it("keep members with a local volume, a pod without a controller, a budget or the annotation", async () => {
    const on = (node) => podSpec("10m", { nodeSelector: { "kubernetes.io/hostname": node } });
    await keepDataOn(cluster, "last-0", "rows");
    await cluster.kubectl("delete", "pod", "rows");
    await apply(cluster, barePod("bare", on("burst-0")), deployment("held", 1, on("burst-1")), {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: "held" },
      spec: { minAvailable: 1, selector: { matchLabels: { app: "held" } } },
    });
    await cluster.kubectl("annotate", "node", ...spareNames, `${KEEP}=true`);
    await Promise.all([runsOn("bare", ["burst-0"]), runsOn("held", ["burst-1"])]);

    const decisions = await onePass(cluster, "--scale-down-after", "0s");
    assert.deepEqual(changesIn(decisions), []);
    const reasons = Object.fromEntries(decisions.map(({ node, reason }) => [node, reason]));
    assert.match(reasons["last-0"], /only copy of PersistentVolumeClaim\/rows/);
    assert.match(reasons["burst-0"], /default\/bare has no controller/);
    assert.match(reasons["burst-1"], /disruption budget held/);
    assert.match(reasons[spareNames[0]], /scale-down-disabled/);

    await cluster.kubectl("annotate", "node", ...spareNames, `${KEEP}-`);
    await cluster.kubectl("delete", "pod/bare", "deployment/held", "pdb/held", "pvc/rows");
    await eventually(async () => assert.deepEqual((await cluster.get("pv")).items, []));
  });

  it("give all back, lowest priority first, and move the pods that are left", async () => {
    const prefersHetzner = {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          {
            weight: 100,
            preference: {
              matchExpressions: [{ key: "k3span.io/pool", operator: "In", values: ["last"] }],
            },
          },
        ],
      },
    };
    await apply(cluster, deployment("small", 1, podSpec("10m", { affinity: prefersHetzner })));
    await runsOn("small", ["last-0"]);
    assert.deepEqual(changesIn(await onePass(cluster)), []);

    const gone = changesIn(await onePass(cluster, "--scale-down-after", "0s"));
    assert.deepEqual(
      gone.map((it) => it.split("-")[0]),
      ["shrink last", "shrink burst", "shrink burst", "shrink spare"],
    );
    const [home] = await homesOf("small");
    await cluster.assertReady(["main", home]);
    assert.deepEqual(await cluster.cloudResources(), {});

    await cluster.kubectl("delete", "deployment", "small");
    await runsOn("small", []);
    assert.deepEqual(changesIn(await onePass(cluster, "--scale-down-after", "0s")), [
      `shrink ${home}`,
    ]);
    await cluster.assertReady(["main"]);
    for (const host of spares) await assertClean(lab, host);
    assert.deepEqual(await k3sRuns(lab, [main]), [mainRun]);
  });

  it("pass over a spare host that is off, and grow only once for a pod that no node takes", async () => {
    await lab.stopHost(spares[0].name);
    const nobody = {
      topologyKey: "kubernetes.io/hostname",
      labelSelector: { matchLabels: { app: "nobody" } },
    };
    const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [nobody] } };
    await apply(cluster, barePod("lonely", podSpec("10m", { affinity })));
    controller = startAutoscaler(cluster);
    await eventually(
      () => assert.match(controller.decisions().at(-1).reason, /no pool grows for it again/),
      180,
    );
    await controller.stop();
    assert.deepEqual(changesIn(controller.decisions()), [`grow ${spareNames[1]}`]);
    assert.deepEqual(changesIn(await onePass(cluster)), []);
    await cluster.kubectl("delete", "pod", "lonely");
    await lab.startHost(spares[0].name);
  });

  it("are sized by hand, within their bounds", async () => {
    const scale = (...args) => cluster.json("scale", ...args);
    const planned = await scale("spare", "2", "--dry-run");
    await cluster.assertReady(["main", spareNames[1]]);
    const done = await scale("spare", "2");
    assert.deepEqual([done.added, done.plan], [[spareNames[0]], planned.plan]);
    assert.deepEqual((await scale("spare", "2")).plan, []);
    await fails(cluster.k3span("scale", "spare", "3"), [/takes 0 to 2 members/], { code: 2 });
    await fails(cluster.k3span("scale", "spare", "1"), [/Add --yes/], { code: 2 });

    await keepDataOn(cluster, spareNames[1], "rows");
    await fails(cluster.k3span("scale", "spare", "0", "--yes"), [/This would lose data/], {
      code: 2,
    });
    assert.deepEqual((await scale("spare", "1", "--yes")).removed, [spareNames[0]]);
    await cluster.kubectl("delete", "pod/rows", "pvc/rows");
    await eventually(async () => assert.deepEqual((await cluster.get("pv")).items, []));
  });

  it("finish an add and a removal that were killed halfway, Pulumi and all", async () => {
    const killAt = async (step, ...flags) => {
      controller = startAutoscaler(cluster, ...flags);
      assert.ok(await reaches(controller, step));
      ways["kill -9 of the engine too"](controller.pid);
      await controller.ended;
    };
    await want(2, 1);
    await killAt(/check-network, \d of \d…/);
    await onePass(cluster);
    await runsOn("web", spareNames);
    await succeeds(cluster.k3span("status"));

    await cluster.kubectl("annotate", "node", spareNames[1], `${KEEP}=true`);
    await want(0, 0);
    await killAt(/delete-node, \d of \d…/, "--scale-down-after", "0s");
    await eventually(() => cluster.assertReady(["main", spareNames[1]]));
    assert.deepEqual(changesIn(await onePass(cluster)), [`clean-up ${spareNames[0]}`]);
    await assertClean(lab, spares[0]);
    await succeeds(cluster.k3span("status"));
  });

  it("run as a library method, through SSH where the API is closed, until a signal", async () => {
    cluster.configure({ apiAccess: "ssh" });
    await succeeds(cluster.k3span("up", "--yes"));
    await apply(cluster, barePod("giant", podSpec("64")));
    const program = `const { ClusterManager } = require(${JSON.stringify(join(checkout, "dist/automation"))});
      const stop = new AbortController();
      new ClusterManager()
        .autoscale({ cluster: "${cluster.name}", signal: stop.signal, onDecision: ({ pods }) => pods && stop.abort() })
        .then(({ decisions }) => console.log(JSON.stringify(decisions.at(-1))));`;
    const { action, pods } = await jsonOf(cluster.run(["node", "-e", program]));
    assert.deepEqual([action, pods], ["unplaced", ["default/giant"]]);
    const lease = await cluster.get("lease", "-n", "kube-system", "k3span-autoscaler");
    assert.equal(lease.spec.holderIdentity, undefined);

    cluster.configure({ apiAccess: "direct" });
    await succeeds(cluster.k3span("up", "--yes"));
  });

  it("take the file's keys and min at an up, and are drained when they leave the file", async () => {
    setPools({
      spare: { ...pools.spare, labels: { tier: "own" } },
      last: { ...pools.last, min: 1 },
    });
    await succeeds(cluster.up());
    await cluster.assertReady(["main", spareNames[1], "last-0"]);
    assert.equal((await cluster.get("node", spareNames[1])).metadata.labels.tier, "own");
    await succeeds(cluster.up("--expect-no-changes"));

    cluster.configure({ pools: {} });
    const { plan } = await cluster.json("up", "--yes");
    const drained = plan.filter(({ action }) => action === "drain").map(({ node }) => node);
    assert.deepEqual(drained, ["last-0", spareNames[1]]);
    await cluster.assertReady(["main"]);
    assert.deepEqual(await cluster.cloudResources(), {});
    await assertClean(lab, spares[1]);
  });

  after(async () => {
    if (cluster?.kubeconfig) await succeeds(cluster.k3span("destroy", "--yes", "--force"));
  });
});
