// A cluster whose nodes are known by name, with what their hosts and Kubernetes say of them.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, jsonOf, TestCluster } from "./cluster.mjs";
import { shell } from "./hosts.mjs";
import { assertRanAsPlanned, nodesDisturbed } from "./plans.mjs";

/** Without them a cluster starts and drains sooner. */
export const addOns = ["coredns", "local-storage", "metrics-server", "traefik"];

export class Farm extends TestCluster {
  /** The names of the nodes whose hosts are switched off. */
  asleep = new Set();

  /** The lab's hosts get the `names` in turn. They need not all be nodes. */
  constructor(lab, name, names, { ownBackend = true } = {}) {
    super(lab, name, { ownBackend });
    this.hosts = Object.fromEntries(names.map((node, index) => [node, lab.hosts[index]]));
  }

  get awake() {
    return Object.keys(this.hosts).filter((node) => !this.asleep.has(node));
  }

  /** A node's entry in a stack file. */
  entry(node, role, keys) {
    return { role, host: this.hosts[node].address, ...keys };
  }

  /** The words of an `add-node` for that entry. */
  addition(node, role, keys) {
    const file = join(this.dir, `${node}.json`);
    const ssh = { user: this.lab.user, keyPath: this.lab.keyPath };
    writeFileSync(file, JSON.stringify({ name: node, ssh, ...this.entry(node, role, keys) }));
    return ["add-node", file];
  }

  shell(node, script) {
    return shell(this.lab, this.hosts[node], script);
  }

  async sleep(node) {
    await this.lab.stopHost(this.hosts[node].name);
    this.asleep.add(node);
  }

  async wake(node) {
    await this.lab.startHost(this.hosts[node].name);
    this.asleep.delete(node);
  }

  wipe() {
    return Promise.all(Object.values(this.hosts).map(({ name }) => this.lab.resetHost(name)));
  }

  /** By node, what a script prints on each host that is awake. */
  async ask(script) {
    const answer = async (node) => [node, (await this.shell(node, script)).trim()];
    return Object.fromEntries(await Promise.all(this.awake.map(answer)));
  }

  /** By node, an id that changes whenever its k3s starts or stops. */
  runs() {
    return this.ask(`for unit in k3s k3s-agent; do
      ! systemctl -q is-active $unit || systemctl show -p InvocationID --value $unit; done`);
  }

  /** The nodes whose k3s `work` has stopped, started or restarted. */
  async disturbedBy(work) {
    const before = await this.runs();
    await work();
    const after = await this.runs();
    return this.awake.filter((node) => after[node] !== before[node]).sort();
  }

  /** By node, the release of the binary that its next start would run. */
  binaries() {
    return this.ask("k3s --version 2>/dev/null | awk '/^k3s version/ { print $3 }'");
  }

  /** By node, the release that its kubelet reports. */
  async kubelets() {
    const { items } = await this.get("nodes");
    return Object.fromEntries(
      items.map(({ metadata, status }) => [metadata.name, status.nodeInfo.kubeletVersion]),
    );
  }

  async cordoned() {
    const { items } = await this.get("nodes");
    return items.filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
  }

  /** These nodes are Ready and in service, and run `release`. */
  async assertLevel(nodes, release) {
    await eventually(async () => {
      const { items } = await this.get("nodes");
      for (const node of nodes) {
        const { spec, status } = items.find(({ metadata }) => metadata.name === node) ?? {};
        const ready = status?.conditions.find(({ type }) => type === "Ready");
        assert.deepEqual(
          [node, ready?.status, spec?.unschedulable, status?.nodeInfo.kubeletVersion],
          [node, "True", undefined, release],
        );
      }
    }, 30);
  }

  /** Whether or not it finds a problem. */
  async status() {
    const { code, stdout, stderr } = await this.k3span("status", "--json");
    assert.ok(code === 0 || code === 3, stdout + stderr);
    return JSON.parse(stdout);
  }

  /**
   * Runs a command after its dry run. The run must take the steps that were planned, and disturb
   * k3s on the hosts that the plan says and on no other. Resolves to the dry run's result.
   */
  async runAsPlanned(...args) {
    let planned;
    const disturbed = await this.disturbedBy(async () => {
      planned = await this.json(...args, "--dry-run");
      const run = await this.k3span(...args, "--yes", "--json");
      assertRanAsPlanned(planned, await jsonOf(run), run.stderr);
    });
    const known = nodesDisturbed(planned.plan).filter((node) => this.awake.includes(node));
    assert.deepEqual(disturbed, known, "The hosts that were disturbed, and the plan's.");
    return planned;
  }

  /** The URN of one of a node's Commands, or with `*` a pattern for both. */
  commandUrn(node, part = "*") {
    return `**$command:remote:Command::k3s-${node}/${part}`;
  }
}

/** Lines such as `barn behind`. */
export const problemsIn = ({ problems }) =>
  problems.map(({ node = "cluster", code }) => `${node} ${code}`);
