// Random adds, removals, reconfigurations, failures and retries, checked against a model.
// K3SPAN_MODEL_SEED picks the sequence, and K3SPAN_MODEL_STEPS its length.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "yaml";
import { eventually, succeeds, TestCluster } from "./support/cluster.mjs";
import { closePort } from "./support/faults.mjs";
import { assertClean, k3sConfig } from "./support/hosts.mjs";
import { reaches, start, ways } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const seed = Number(process.env.K3SPAN_MODEL_SEED ?? 1023);
const length = Number(process.env.K3SPAN_MODEL_STEPS ?? 5);

const roles = { barn: "worker", shed: "worker", peer: "ha" };
const rosterStep = /retiring those that leave…/;

const draws = fc.sample(
  fc.noBias(
    fc.record({
      name: fc.constantFrom("barn", "barn", "barn", "shed", "shed", "peer"),
      wantsItGone: fc.boolean(),
      mishap: fc.constantFrom("", "", "", "refused", "killed early", "killed late"),
    }),
  ),
  { seed, numRuns: length },
);

describe(`a random life of ${length} steps, from seed ${seed}`, () => {
  let lab, cluster, hosts;
  /** By node: the mark of its settings, "unsettled" after a mishap, and nothing while it is absent. */
  const model = {};
  const present = () => Object.keys(model).filter((name) => model[name] !== undefined);

  function addition(name, mark) {
    const file = join(cluster.dir, "node.json");
    const node = {
      name,
      role: roles[name],
      host: hosts[name].address,
      ssh: { user: lab.user, keyPath: lab.keyPath },
      labels: { mark: `${mark}` },
      config: { "kubelet-arg": [`max-pods=${mark}`] },
    };
    writeFileSync(file, JSON.stringify(node));
    return ["add-node", file, "--update"];
  }

  async function suffer(mishap, name, args) {
    if (mishap === "refused") {
      const reopen = await closePort(lab, hosts[name], 22);
      const { code, stderr } = await cluster.k3span(...args);
      await reopen();
      // Some steps need nothing of the host.
      if (code !== 0) assert.match(stderr, new RegExp(`node ${name}: `));
    } else {
      const step = mishap === "killed early" ? new RegExp(`${name}: .*…`) : rosterStep;
      const running = start(cluster, args);
      if (await reaches(running, step)) ways["kill -9 of the engine too"](running.pid);
      await running.ended;
    }
  }

  async function take({ name, wantsItGone, mishap }, mark) {
    const removes = wantsItGone && model[name] !== undefined;
    const args = removes ? ["remove-node", name, "--yes"] : addition(name, mark);
    if (mishap) await suffer(mishap, name, args);
    else await succeeds(cluster.k3span(...args));
    model[name] = mishap ? "unsettled" : removes ? undefined : mark;
  }

  async function assertHostsAndKubernetesAgree() {
    const { items } = await cluster.get("nodes");
    const readiness = await cluster.readiness();
    for (const name of Object.keys(roles).filter((it) => model[it] !== "unsettled")) {
      const live = items.find(({ metadata }) => metadata.name === name);
      if (model[name] === undefined) {
        assert.equal(live, undefined, `${name} is still a Node`);
        await assertClean(lab, hosts[name]);
      } else {
        const seen = [readiness[name], live?.spec.unschedulable, live?.metadata.labels.mark];
        assert.deepEqual(seen, [true, undefined, `${model[name]}`], name);
        const config = await k3sConfig(lab, hosts[name]);
        assert.deepEqual(config["kubelet-arg"], [`max-pods=${model[name]}`]);
      }
    }
  }

  before(async () => {
    lab = await sharedLab();
    const [main, barn, shed, peer] = lab.hosts;
    hosts = { main, barn, shed, peer };
    cluster = new TestCluster(lab, "random", { ownBackend: true });
    await succeeds(cluster.addNode({ name: "main", role: "master", host: main.address }));
    await cluster.fetchKubeconfig();
  });

  after(() => Promise.all(Object.values(hosts).map(({ name }) => lab.resetHost(name))));

  for (const [index, draw] of draws.entries()) {
    const wish = draw.wantsItGone ? "removes, or else adds," : "adds or reconfigures";
    it(`${wish} ${draw.name}${draw.mishap && `, and is ${draw.mishap}`}`, async () => {
      await take(draw, 100 + index);
      await eventually(assertHostsAndKubernetesAgree, 30);
    });
  }

  it("ends, once each mishap is retried, with the spec and the state in agreement too", async () => {
    for (const name of present().filter((it) => model[it] === "unsettled"))
      await take({ ...draws.findLast((it) => it.name === name), mishap: "" }, 99);
    await eventually(assertHostsAndKubernetesAgree, 30);

    const names = ["main", ...present()].sort();
    const spec = parse(await succeeds(cluster.k3span("export"))).config["k3span:nodes"];
    assert.deepEqual(Object.keys(spec).sort(), names);
    for (const name of present()) assert.equal(spec[name].labels.mark, `${model[name]}`);
    const { nodes } = JSON.parse(await succeeds(cluster.k3span("status", "--json")));
    assert.deepEqual(Object.keys(nodes).sort(), names);
  });
});
