// One cluster's random life. Each step is a command, perhaps with a mishap, after which these hold:
// 1. The plan is what happens: a run takes its dry run's steps, and disturbs no other host.
// 2. No order of commands does harm: a command goes through, or refuses and names one that does,
//    and no host goes back to an earlier config, release or token.
// 3. A worker that is away blocks nobody, and an `up` brings it level once it is back.
import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "yaml";
import { eventually, jsonOf, succeeds } from "./cluster.mjs";
import { addOns, Farm } from "./farm.mjs";
import { closePort, fillDisk } from "./faults.mjs";
import { assertClean } from "./hosts.mjs";
import { reaches, start, ways } from "./interrupt.mjs";
import {
  assertRanAsPlanned,
  assertStepsEnd,
  nodesDisturbed,
  skippedIn,
  stepsPlanned,
} from "./plans.mjs";

/** The stack file has the master and barn. The others come and go by command. */
const roles = { main: "master", barn: "worker", shed: "worker", peer: "ha" };
const settingsFolder = "/etc/rancher/k3s";

export class Life {
  /** What the stack file asks for as max-pods. It only grows. */
  podLimit = 100;
  /** By added node: the mark in its label and its config. */
  added = {};
  /** By unsettled node: the command to repeat. */
  retries = {};
  /** By node: the most that its host has had so far. */
  reached = {};
  /** The servers' tokens, oldest first. */
  tokens = [];
  /** Whether a restore has begun that has not ended. */
  isRestoring = false;

  constructor(lab, name) {
    this.lab = lab;
    this.farm = new Farm(lab, name, Object.keys(roles));
    this.releases = [...lab.versions, lab.nextMinorRelease];
  }

  async begin() {
    const { farm, lab } = this;
    await farm.initProject();
    farm.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      reach: "private",
      nodes: { main: farm.entry("main", "master"), barn: farm.entry("barn", "worker") },
    });
    this.writeConfig();
    await succeeds(farm.up());
    await farm.fetchKubeconfig();
    await this.assertNothingWentBack();
  }

  writeConfig() {
    const kubelet = [`max-pods=${this.podLimit}`, "fail-cgroupv1=false"];
    const config = { disable: addOns, "kubelet-arg": kubelet };
    this.farm.configure({ k3s: { version: "v1.33", config } });
  }

  /** The nodes that surely are in the cluster. */
  get members() {
    const settled = Object.keys(this.added).filter((node) => !(node in this.retries));
    return ["main", "barn", ...settled];
  }

  /** Resolves to what was done, in words. */
  async take(draw, mark) {
    const naps = await this.letSleepOrWake(draw.napper);
    const command = await this.choose(draw, mark);
    const outcome = await this.perform(command, draw);
    await this.assertNothingWentBack();
    await eventually(() => this.assertAddedNodesAgree(), 30);
    return [naps, command.title ?? command.words[0], outcome].filter(Boolean).join("; ");
  }

  async letSleepOrWake(node) {
    if (this.farm.asleep.has(node)) {
      await this.wake(node);
      return `${node} wakes`;
    }
    if (!this.members.includes(node)) return undefined;
    await this.farm.sleep(node);
    return `${node} sleeps`;
  }

  async wake(node) {
    await this.farm.wake(node);
    await this.awaitQuiet();
  }

  /** A command that cannot apply gives way to the nearest that can. */
  async choose({ command, node }, mark) {
    const { farm } = this;
    if (["add-node", "remove-node"].includes(command)) {
      if (farm.asleep.has(node)) await this.wake(node);
      if (command === "remove-node" && node in this.added)
        return { title: `remove-node ${node}`, words: ["remove-node", node], node };
      const keys = {
        labels: { mark: `${mark}` },
        config: { "kube-proxy-arg": [`config-sync-period=${mark}s`] },
      };
      const words = [...farm.addition(node, roles[node], keys), "--update"];
      return { title: `add-node ${node}`, words, node, mark };
    }
    if (command === "upgrade") {
      const next = this.releases[this.releases.indexOf(this.reached.main.release) + 1];
      return { words: ["upgrade", "--to", next ?? this.reached.main.release] };
    }
    if (command === "repair") {
      const patient = farm.asleep.has("barn") ? "main" : "barn";
      return { title: `repair ${patient}`, words: ["repair", patient] };
    }
    if (command === "restore") {
      if (!this.isRestoring) {
        this.backupFile = join(farm.home, `backup-${mark}.tar.gz`);
        await succeeds(farm.k3span("backup", this.backupFile));
      }
      return this.restoration();
    }
    if (command === "edit") {
      this.podLimit++;
      this.writeConfig();
      return { title: "an edit, and up", words: ["up"] };
    }
    if (command === "pulumi up") return { title: command, words: ["up"], isPlain: true };
    return { words: [command] };
  }

  restoration() {
    return { words: ["restore", this.backupFile] };
  }

  async perform(command, { mishap, moment } = {}) {
    const { farm } = this;
    const dryRun = await farm.k3span(...command.words, "--dry-run", "--json");
    if (dryRun.code === 2 && this.isRestoring && command.words[0] !== "restore") {
      assert.match(dryRun.stdout, /k3span restore/);
      await this.perform(this.restoration());
      await this.perform(command);
      return "refused until the restore was finished";
    }
    const planned = await jsonOf(dryRun);
    const foretold = nodesDisturbed(planned.plan);
    for (const node of skippedIn(planned)) assert.ok(farm.asleep.has(node), `${node} is awake.`);
    for (const node of foretold) assert.ok(!farm.asleep.has(node), `${node} is asleep.`);

    let setback;
    const disturbed = await farm.disturbedBy(async () => {
      setback = await this.run(command, planned, mishap, moment);
      if (setback) await this.awaitQuiet();
    });
    const unforeseen = disturbed.filter((node) => !foretold.includes(node));
    assert.deepEqual(unforeseen, [], "Hosts were disturbed that the dry run did not name.");

    this.note(command, setback);
    if (!setback && command.words[0] === "up") await this.assertAwakeNodesAreLevel();
    return setback;
  }

  /** Resolves to what went wrong, if anything did. */
  async run({ words, node, isPlain }, planned, mishap, moment) {
    const { farm, lab } = this;
    if (isPlain) {
      // Plain pulumi clears no dead engine's lock.
      await succeeds(farm.k3span("unlock", "--yes"));
      await succeeds(farm.up());
      return undefined;
    }
    const steps = stepsPlanned(planned.plan);
    if (mishap === "kill" && steps.length > 0) {
      const step = steps[moment % steps.length];
      const running = start(farm, [...words, "--yes"]);
      assert.ok(await reaches(running, new RegExp(`${step}…`)), running.stderr);
      ways["kill -9 of the engine too"](running.pid);
      await running.ended;
      return `killed at ${step}`;
    }

    const victim = node ?? farm.awake.findLast((it) => this.members.includes(it));
    const host = farm.hosts[victim];
    const fault = () => (node ? closePort(lab, host, 22) : fillDisk(lab, host, settingsFolder));
    const endFault = mishap === "fault" ? await fault() : undefined;
    const result = await farm.k3span(...words, "--yes", "--json");
    await endFault?.();
    // Some commands need nothing that the fault takes away.
    if (endFault && result.code !== 0) {
      assert.match(result.stdout, new RegExp(`node ${victim}: `));
      assertStepsEnd(result.stderr);
      return `failed at ${victim}`;
    }
    assertRanAsPlanned(planned, await jsonOf(result), result.stderr);
    return undefined;
  }

  note(command, setback) {
    const { words, node, mark } = command;
    if (words[0] === "restore") this.isRestoring = Boolean(setback);
    if (!node) return;
    delete this.retries[node];
    this.added[node] = mark;
    if (setback) this.retries[node] = command;
    else if (mark === undefined) delete this.added[node];
  }

  /** A script goes on when its caller is killed, and k3s takes a moment to start after a boot. */
  async awaitQuiet() {
    const busy = `pgrep -af 'input=.* k3span [a-z]'; systemctl list-jobs --no-legend 'k3s*'; :`;
    const deadline = Date.now() + 20_000;
    await eventually(async () => {
      const work = Object.values(await this.farm.ask(busy)).join("");
      // A worker whose token is out of date never ends its start.
      assert.ok(work === "" || (!work.includes("k3span") && Date.now() > deadline), work);
    }, 400);
  }

  /** By node whose host is awake and has k3s: its release, max-pods and token. */
  async look() {
    const [binaries, configs] = await Promise.all([
      this.farm.binaries(),
      this.farm.ask(`cat ${settingsFolder}/config.yaml 2>/dev/null; :`),
    ]);
    const describe = (node) => {
      const config = parse(configs[node]);
      const token = config["agent-token"] ?? config.token.split(":").at(-1);
      const podLimit = Number(/\d+/.exec(config["kubelet-arg"][0]));
      return [node, { release: binaries[node], podLimit, token, config }];
    };
    const installed = this.farm.awake.filter((node) => binaries[node] && configs[node]);
    return Object.fromEntries(installed.map(describe));
  }

  async assertNothingWentBack() {
    const now = await this.look();
    if (!this.tokens.includes(now.main.token)) this.tokens.push(now.main.token);
    const age = ({ token }) => this.tokens.indexOf(token);
    const rank = ({ release }) => this.releases.indexOf(release);
    for (const node of this.members.filter((it) => now[it] && this.reached[it])) {
      const [before, after] = [this.reached[node], now[node]];
      assert.ok(after.podLimit >= before.podLimit, `${node}'s config went back.`);
      assert.ok(rank(after) >= rank(before), `${node} was downgraded.`);
      assert.ok(age(after) >= age(before), `${node}'s token went back.`);
    }
    for (const node of this.farm.awake) this.reached[node] = now[node];
  }

  async assertAwakeNodesAreLevel() {
    const now = await this.look();
    const nodes = this.members.filter((node) => this.farm.awake.includes(node));
    const { release, token } = now.main;
    for (const node of nodes) {
      const seen = [node, now[node].podLimit, now[node].release, now[node].token];
      assert.deepEqual(seen, [node, this.podLimit, release, token]);
    }
    await this.farm.assertLevel(nodes, release);
  }

  async assertAddedNodesAgree() {
    if (this.isRestoring) return;
    const { items } = await this.farm.get("nodes");
    for (const node of ["shed", "peer"].filter((it) => !(it in this.retries))) {
      const live = items.find(({ metadata }) => metadata.name === node);
      const mark = this.added[node];
      if (mark === undefined) {
        assert.equal(live, undefined, `${node} is still a Node`);
        await assertClean(this.lab, this.farm.hosts[node]);
      } else {
        assert.equal(live?.metadata.labels.mark, `${mark}`, node);
        const settings = this.reached[node].config["kube-proxy-arg"];
        assert.deepEqual(settings, [`config-sync-period=${mark}s`]);
      }
    }
  }

  /** Wakes everyone and repeats what failed. Then the spec, the state and the cluster must agree. */
  async end() {
    const { farm } = this;
    for (const node of [...farm.asleep]) await this.wake(node);
    for (const command of Object.values(this.retries)) await this.perform(command);
    await this.perform({ words: ["up"] });
    await this.assertNothingWentBack();
    await this.assertAddedNodesAgree();

    const [{ stackFile }, status] = await Promise.all([farm.json("export"), farm.status()]);
    const spec = parse(stackFile).config["k3span:nodes"];
    const names = this.members.toSorted();
    assert.deepEqual([Object.keys(spec).sort(), Object.keys(status.nodes).sort()], [names, names]);
    for (const [node, mark] of Object.entries(this.added))
      assert.equal(spec[node].labels.mark, `${mark}`);
    assert.deepEqual(status.problems, []);
    await succeeds(farm.up("--expect-no-changes"));
  }
}
