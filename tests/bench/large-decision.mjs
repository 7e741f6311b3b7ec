// One decision for 1,000 nodes and 10,000 pods, in a process of its own. It prints its figures as JSON.
import assert from "node:assert/strict";
import { decide } from "../../dist/core/pools/decide.js";
import { takeSnapshot } from "../../dist/core/pools/snapshot.js";
import { container, node, onAws, pod, World } from "../unit/support/pools.mjs";

const [NODES, PODS, WAITING, APPS, PAGE] = [1000, 10_000, 2000, 500, 500];
const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);

const world = new World(
  Object.fromEntries(range(3).map((it) => [`p${it}`, onAws({ max: 400, priority: it })])),
);
const nodeName = (index) => `p${index % 3}-${Math.floor(index / 3)}`;
for (const index of range(NODES)) world.members.set(nodeName(index), "running");

/** As bulky as the API's own, most of which is fields that no one reads. */
const managedFields = [
  { fieldsV1: Object.fromEntries(range(150).map((it) => [`f:field-${it}`, { ".": {} }])) },
];

/** Every tenth application keeps its pods apart, and every fifth selects a pool. */
function podAt(index) {
  const isWaiting = index < WAITING;
  const app = (isWaiting ? index : Math.floor(index / 16)) % APPS;
  const labels = { app: `app-${app}` };
  const apart = [{ topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: labels } }];
  // A third of the nodes are little used, so that their pods are tried elsewhere.
  const cpu = isWaiting ? 100 + ((app * 37) % 3000) : (index % NODES) % 3 === 0 ? 100 : 420;
  return pod(`pod-${index}`, 0, {
    on: isWaiting ? undefined : nodeName(index % NODES),
    metadata: { labels, managedFields },
    containers: [container(`${cpu}m`, `${64 + app}Mi`), container("10m", "16Mi")],
    ...(app % 10 === 0 && {
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
    }),
    ...(app % 5 === 1 && { nodeSelector: { "k3span.io/pool": `p${app % 3}` } }),
  });
}

const budgetAt = (index) => ({
  metadata: { name: `app-${index}`, namespace: "default" },
  spec: { selector: { matchLabels: { app: `app-${index}` } } },
  status: { disruptionsAllowed: 1 },
});

const collections = {
  nodes: [
    NODES,
    (index) =>
      node(nodeName(index), {
        memory: `${8_000_000 + index}Ki`,
        labels: { "k3span.io/pool": `p${index % 3}` },
      }),
  ],
  pods: [PODS, podAt],
  poddisruptionbudgets: [APPS, budgetAt],
};

let servingMs = 0;

/** Each page arrives as text. The time to make that is the server's. */
async function listEach(path, reduce) {
  const [count = 0, itemAt] = collections[path.split("/").at(-1)] ?? [];
  return range(Math.ceil(count / PAGE)).flatMap((page) => {
    const started = performance.now();
    const text = JSON.stringify(range(PAGE, page * PAGE).map(itemAt));
    servingMs += performance.now() - started;
    return JSON.parse(text).map(reduce);
  });
}

const situation = await world.situation();
const started = performance.now();
const cluster = await takeSnapshot({ listEach }, [...world.members.keys()]);
const reading = (performance.now() - started - servingMs) / 1000;
assert.deepEqual([cluster.nodes.length, cluster.pods.length], [NODES, PODS]);

function timed(pods) {
  const begun = performance.now();
  const outcome = decide({ ...situation, cluster: { ...cluster, pods } });
  return { ...outcome, seconds: (performance.now() - begun) / 1000 };
}

// The waiting pods take up all spare room. Once they have gone, there is much to shrink.
const growth = timed(cluster.pods);
const shrinking = timed(cluster.pods.filter(({ lacks }) => !lacks));
assert.ok(growth.action.members.length >= 100);
assert.ok(Object.keys(shrinking.memory.unneeded).length >= 100);

const ours = Math.max(growth.seconds, shrinking.seconds);
const megabytes = (process.resourceUsage().maxRSS * 1024) / 1e6;
console.log(JSON.stringify({ ours, reading, megabytes }));
