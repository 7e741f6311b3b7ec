import assert from "node:assert/strict";
import { requestsOf } from "../../../../dist/core/pools/resources.js";
import { container, localVolume, minutes, node, onAws, pod, World } from "../../support/pools.mjs";

const hosts = { hosts: ["198.51.100.21", "198.51.100.22"], cpu: 4, memory: "8Gi", priority: 20 };
const spares = ["spare-198-51-100-21", "spare-198-51-100-22"];
const several = (count, cpu, more) =>
  Array.from({ length: count }, (_, it) => pod(`web-${it}`, cpu, more));
const required = (rule) => ({ requiredDuringSchedulingIgnoredDuringExecution: rule });
const needsLabel = (key, operator, ...values) => ({
  affinity: {
    nodeAffinity: required({
      nodeSelectorTerms: [{ matchExpressions: [{ key, operator, values }] }],
    }),
  },
});
const grownFor = async (pools, ...pods) => (await new World(pools).with(...pods).decide()).names;

describe("a pod's requests", () => {
  const sidecar = (cpu) => ({ ...container(cpu), restartPolicy: "Always" });
  for (const [title, spec, cpu] of [
    ["add up over its containers", { containers: [container("250m"), container(1.5)] }, 1750],
    ["are an init container's where that asks for more", { initContainers: [container(3)] }, 3000],
    ["include sidecars", { initContainers: [sidecar(1), container("500m")] }, 2000],
    [
      "count an init container with the sidecars before it alone",
      { initContainers: [sidecar(1), container(3), sidecar("100m")] },
      4000,
    ],
    ["include the overhead", { overhead: { cpu: "100m" } }, 1100],
    ["are the whole pod's where it gives those", { resources: { requests: { cpu: "2" } } }, 2000],
    [
      "are a template's limits where it has no requests",
      { containers: [{ resources: { limits: { cpu: "2" } } }] },
      2000,
    ],
  ])
    it(title, () => assert.equal(requestsOf({ containers: [container(1)], ...spec }).cpu, cpu));

  it("read every spelling of a quantity", () => {
    const bytes = ["1.5Gi", "129M", "129e6", "1k", "1500m"].map(
      (it) => requestsOf({ containers: [container(0, it)] }).memory,
    );
    assert.deepEqual(bytes, [1610612736, 129e6, 129e6, 1000, 2]);
  });
});

describe("growing the pools", () => {
  it("fills the pool of the highest priority, and then the next, by just enough", async () =>
    assert.deepEqual(await grownFor({ burst: onAws(), spare: hosts }, ...several(7, 2)), [
      ...spares,
      "burst-0",
      "burst-1",
    ]));

  it("packs the largest pods first", async () => {
    const pods = [1, 1, 3, 3].map((cpu, index) => pod(`web-${index}`, cpu));
    assert.deepEqual(await grownFor({ burst: onAws() }, ...pods), ["burst-0", "burst-1"]);
  });

  it("brings a pool to its min with no pod waiting, and counts those members as room", async () => {
    assert.deepEqual(await grownFor({ burst: onAws({ min: 2 }) }), ["burst-0", "burst-1"]);
    assert.deepEqual(await grownFor({ spare: hosts, burst: onAws({ min: 1 }) }, pod("web", 1)), [
      "burst-0",
    ]);
  });

  it("takes off what DaemonSets ask for, if they would run there", async () => {
    const world = new World({ burst: onAws() }).with(...several(2, 2));
    const daemon = (spec) => ({
      metadata: { name: "agent" },
      spec: { template: pod("agent", 1, spec) },
    });
    world.daemonsets = [daemon({ nodeSelector: { gpu: "yes" } })];
    assert.equal((await world.decide()).names.length, 1);
    world.daemonsets = [daemon()];
    assert.equal((await world.decide()).names.length, 2);
  });

  it("gives each pod a node where they share a host port, or avoid each other", async () => {
    const containers = [{ ...container("10m"), ports: [{ containerPort: 80, hostPort: 80 }] }];
    assert.equal((await grownFor({ burst: onAws() }, ...several(3, 0, { containers }))).length, 3);
    const term = {
      topologyKey: "kubernetes.io/hostname",
      labelSelector: { matchLabels: { app: "web" } },
    };
    const apart = {
      metadata: { labels: { app: "web" } },
      affinity: { podAntiAffinity: required([term]) },
    };
    assert.equal(
      (await grownFor({ burst: onAws() }, ...several(3, "10m", apart), pod("other", 1))).length,
      3,
    );
  });

  it("holds to the number of pods that a kubelet takes", async () => {
    const burst = onAws({ config: { "kubelet-arg": ["max-pods=2"] } });
    assert.equal((await grownFor({ burst }, ...several(5, "10m"))).length, 3);
  });

  const choice = {
    tainted: onAws({ priority: 3, taints: ["batch=yes:NoSchedule", "soft:PreferNoSchedule"] }),
    arm: onAws({ priority: 2, instanceType: "t4g.large", labels: { size: "8" } }),
    metal: {
      cloud: "hetzner",
      location: "nbg1",
      serverType: "cx23",
      max: 1,
      cpu: 8,
      memory: "8Gi",
    },
  };
  for (const [title, spec, pool] of [
    ["no toleration", {}, "arm"],
    ["a toleration", { tolerations: [{ key: "batch", value: "yes" }] }, "tainted"],
    ["a toleration of all", { tolerations: [{ operator: "Exists" }] }, "tainted"],
    ["a toleration of another value", { tolerations: [{ key: "batch", value: "no" }] }, "arm"],
    ["an architecture", { nodeSelector: { "kubernetes.io/arch": "amd64" } }, "metal"],
    ["a pool", { nodeSelector: { "k3span.io/pool": "metal" } }, "metal"],
    ["a zone", needsLabel("topology.kubernetes.io/zone", "In", "nbg1"), "metal"],
    ["a cloud to avoid", needsLabel("k3span.io/cloud", "NotIn", "aws"), "metal"],
    ["a label above a number", needsLabel("size", "Gt", "4"), "arm"],
    ["a large request", { containers: [container(6)] }, "metal"],
  ])
    it(`picks the pool that suits a pod with ${title}`, async () =>
      assert.deepEqual(await grownFor(choice, pod("web", 1, spec)), [`${pool}-0`]));

  it("tries a host of unknown architecture", async () =>
    assert.deepEqual(
      await grownFor(
        { spare: hosts },
        pod("web", 1, needsLabel("kubernetes.io/arch", "In", "arm64")),
      ),
      [spares[0]],
    ));

  for (const [title, waiting] of Object.entries({
    "a DaemonSet's pod": pod("web", 1, { owner: "DaemonSet" }),
    "an expendable pod": pod("web", 1, { priority: -11 }),
    "a pod that is being deleted": pod("web", 1, {
      metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" },
    }),
    "a pod that preempts": {
      ...pod("web", 1),
      status: { ...pod("web", 1).status, nominatedNodeName: "main" },
    },
    "a gated pod": {
      ...pod("web", 1),
      status: {
        conditions: [{ type: "PodScheduled", status: "False", reason: "SchedulingGated" }],
      },
    },
    "a pod that the scheduler has not seen": { ...pod("web", 1), status: {} },
    "a pod without its claim": pod("web", 1, {
      message: "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
    }),
  }))
    it(`adds nothing for ${title}`, async () =>
      assert.deepEqual(await grownFor({ burst: onAws() }, waiting), []));

  it("waits as long as a pod's annotation asks", async () => {
    const annotations = { "cluster-autoscaler.kubernetes.io/pod-scale-up-delay": "600s" };
    const world = new World({ burst: onAws() }).with(pod("web", 1, { metadata: { annotations } }));
    assert.deepEqual((await world.decide(minutes(9))).names, []);
    assert.deepEqual((await world.decide(minutes(1))).names, ["burst-0"]);
  });

  it("says for each pool why it does not grow", async () => {
    const world = new World({
      small: onAws({ cpu: 1 }),
      full: onAws({ max: 1 }),
      tainted: onAws({ taints: ["gpu:NoSchedule"] }),
      unknown: { hosts: ["198.51.100.30"] },
      spare: hosts,
    });
    world.join("full-0").with(pod("busy", 4, { on: "full-0" }), pod("web", "1500m"));
    world.silent = new Set(spares);
    const { names, unplaced } = await world.decide();
    assert.deepEqual(names, []);
    assert.deepEqual(unplaced[0].reason.split("; "), [
      "pool spare: no spare host that would fit answers",
      "pool full: it is at its max of 1",
      "pool small: a member has 1 cpu to give, and the pod asks for 1500m cpu",
      "pool tainted: a member has the taint gpu, which the pod does not tolerate",
      "pool unknown: its members' size is not known, so give its cpu and memory",
    ]);
  });

  it("adds nothing for a pod whose volume is on another node", async () => {
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "rows" } }];
    const world = new World({ burst: onAws() }).with(pod("db", 1, { volumes }));
    world.persistentvolumes = [localVolume("rows", "barn")];
    assert.match((await world.decide()).unplaced[0].reason, /node affinity or that of its volumes/);
  });

  it("goes by a past member rather than the pool's keys, until the machine changes", async () => {
    const world = new World({ burst: onAws() }).join("burst-0", {
      cpu: 2,
      allocatable: { "nvidia.com/gpu": "1" },
    });
    await world.decide();
    const later = (pools, ...pods) =>
      Object.assign(new World(pools).with(...pods), { memory: world.memory }).decide();
    const withGpu = pod("model", 0, { containers: [container(1, "0", { "nvidia.com/gpu": "1" })] });
    assert.deepEqual((await later({ burst: onAws() }, withGpu)).names, ["burst-0"]);
    assert.deepEqual((await later({ burst: onAws() }, pod("web", 3))).names, []);
    assert.deepEqual(
      (await later({ burst: onAws({ instanceType: "t3.xlarge" }) }, pod("web", 3))).names,
      ["burst-0"],
    );
  });

  it("remembers each host's own size, and takes an unseen one to be like the others", async () => {
    const world = new World({ spare: { hosts: [...hosts.hosts, "198.51.100.23"] } });
    await world.join(spares[0], { cpu: 1 }).join(spares[1], { cpu: 8 }).decide();
    Object.assign(world, { nodes: [], members: new Map() }).with(...several(2, 6));
    assert.deepEqual((await world.decide()).names, [spares[1], "spare-198-51-100-23"]);
  });

  it("knows the size of libvirt's machines from their keys", async () => {
    const guests = { cloud: "libvirt", vcpus: 4, memory: 4096, max: 3 };
    assert.equal((await grownFor({ guests }, ...several(2, 1, { memory: "2Gi" }))).length, 2);
  });

  it("leaves a pod that seems to fit a node to the scheduler for 30 s, and then grows", async () => {
    const world = new World({ burst: onAws() }).with(pod("web", 1));
    world.nodes.push(node("main"));
    assert.deepEqual((await world.decide()).names, []);
    assert.deepEqual((await world.decide(29_000)).names, []);
    assert.deepEqual((await world.decide(1000)).names, ["burst-0"]);
  });

  it("adds no second member for a pod that an empty one does not take", async () => {
    const world = new World({ burst: onAws() }).join("burst-0").with(pod("web", 1));
    await world.decide();
    const { names, unplaced } = await world.decide(30_000);
    assert.deepEqual(names, []);
    assert.match(unplaced[0].reason, /did not place it on burst-0 either/);
  });

  it("grows however many hosts are asleep, but not while most members on clouds are down", async () => {
    const world = new World({ burst: onAws() }).with(pod("web", 1));
    for (const index of [0, 1, 2, 3, 4]) world.nodes.push(node(`pi-${index}`, { ready: false }));
    assert.deepEqual((await world.decide()).names, ["burst-0"]);
    for (const index of [0, 1, 2, 3]) world.join(`burst-${index}`, { ready: false });
    await world.decide();
    const { action, hold } = await world.decide(minutes(60));
    assert.deepEqual([action, hold], [undefined, "4 of the 4 members on clouds are not Ready"]);
  });
});
