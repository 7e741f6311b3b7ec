// A user's view of one cluster in the lab: a project folder, a backend, and the commands.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse, stringify } from "yaml";
import { checkout, folderWith } from "../../support/files.mjs";

const brief = ({ stdout, stderr }) => `${stdout}\n${stderr}`.slice(-6000);

/** Awaits a command that must succeed, and gives its stdout. */
export async function succeeds(command) {
  const result = await command;
  assert.equal(result.code, 0, brief(result));
  return result.stdout;
}

/** Awaits a command that must succeed, and gives the JSON that it printed. */
export async function jsonOf(command) {
  return JSON.parse(await succeeds(command));
}

/** Awaits a command that must fail within `seconds`, with output that matches every pattern. */
export async function fails(command, patterns, { seconds = 60, code } = {}) {
  const started = Date.now();
  const result = await command;
  const took = (Date.now() - started) / 1000;
  assert.notEqual(result.code, 0, brief(result));
  for (const pattern of patterns) assert.match(result.stdout + result.stderr, pattern);
  if (code) assert.equal(result.code, code, brief(result));
  assert.ok(took < seconds, `It took ${took} s to fail.`);
  return result;
}

export async function eventually(attempt, seconds = 90) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(1000);
    }
  }
}

export class TestCluster {
  /** All that the commands have printed. */
  transcript = "";
  /** Whose launchers run. */
  checkout = checkout;

  /** With `ownBackend`, the user has logged in to one; otherwise k3span makes its own. */
  constructor(lab, name, { ownBackend }) {
    this.lab = lab;
    this.name = name;
    this.home = folderWith();
    this.dir = folderWith();
    this.stateDir = ownBackend ? folderWith() : join(this.home, ".k3span/state");
    this.stackFile = join(this.dir, `Pulumi.${name}.yaml`);
    this.env = {
      HOME: this.home,
      PULUMI_HOME: join(this.home, ".pulumi"),
      PULUMI_BACKEND_URL: ownBackend ? `file://${this.stateDir}` : undefined,
      PULUMI_CONFIG_PASSPHRASE: ownBackend ? "a passphrase" : undefined,
      K3SPAN_HOME: undefined,
      SSH_AUTH_SOCK: undefined,
    };
  }

  /** Makes the folder a checkout in which plain `pulumi` runs, and gives it a stack. */
  async initProject() {
    for (const file of ["Pulumi.yaml", "program", "package.json"]) {
      cpSync(join(checkout, file), join(this.dir, file), { recursive: true });
    }
    for (const folder of ["automation", "node_modules"]) {
      symlinkSync(join(checkout, folder), join(this.dir, folder));
    }
    await succeeds(this.run(["pulumi", "stack", "init", this.name]));
  }

  /** Sets keys of the stack's file, without their `k3span:`. */
  configure(keys) {
    const file = existsSync(this.stackFile) ? parse(readFileSync(this.stackFile, "utf8")) : {};
    const config = Object.entries(keys).map(([key, value]) => [`k3span:${key}`, value]);
    file.config = { ...file.config, ...Object.fromEntries(config) };
    writeFileSync(this.stackFile, stringify(file));
  }

  /** A file in the project's folder. */
  write(name, text) {
    mkdirSync(dirname(join(this.dir, name)), { recursive: true });
    writeFileSync(join(this.dir, name), text);
  }

  async run(argv, { env, ...options } = {}) {
    const settings = { cwd: this.dir, env: { ...this.env, ...env }, timeoutMs: 600_000 };
    const result = await this.lab.exec(argv, { ...settings, ...options });
    this.transcript += result.stdout + result.stderr;
    return result;
  }

  pulumi(...args) {
    return this.run(["pulumi", "--non-interactive", "--stack", this.name, ...args]);
  }

  up(...args) {
    return this.pulumi("up", "--yes", "--skip-preview", "--diff", ...args);
  }

  /** Runs a launcher of automation/, or `k3span` itself. */
  launch(launcher, args, options) {
    const script = join(this.checkout, "automation", `${launcher}.js`);
    return this.run(["node", script, ...args, "--cluster", this.name], options);
  }

  k3span(...args) {
    return this.launch("k3span", args);
  }

  /** The result of a command that must succeed. */
  json(...args) {
    return jsonOf(this.k3span(...args, "--json"));
  }

  /** For `k3span tunnel` and `k3span exec`, whose `--cluster` must come before the command. */
  withCommand(args, ...command) {
    const script = join(this.checkout, "automation/k3span.js");
    return this.run(["node", script, ...args, "--cluster", this.name, "--", ...command]);
  }

  /** Adds a node given as a file would give it, with the lab's login unless it has its own. */
  addNode(node, options) {
    const ssh = { user: this.lab.user, keyPath: this.lab.keyPath, ...node.ssh };
    const input = JSON.stringify({ ...node, ssh });
    return this.launch("addNode", ["-", "--json"], { input, ...options });
  }

  /** Not part of the transcript: these are secrets that the user asked for. */
  async fetchKubeconfig() {
    const { transcript } = this;
    const text = await succeeds(this.k3span("kubeconfig"));
    this.transcript = transcript;
    this.kubeconfig = join(folderWith({ kubeconfig: text }), "kubeconfig");
    return parse(text);
  }

  kubectl(...args) {
    return succeeds(
      this.lab.exec(["kubectl", "--kubeconfig", this.kubeconfig, ...args], { env: this.env }),
    );
  }

  async get(...args) {
    return JSON.parse(await this.kubectl("get", ...args, "-o", "json"));
  }

  async exists(...args) {
    return (await this.kubectl("get", ...args, "--ignore-not-found", "-o", "name")) !== "";
  }

  awaitApiServices() {
    return this.kubectl(
      "wait",
      "--for=condition=Available",
      "--timeout=120s",
      "apiservices",
      "--all",
    );
  }

  /** Each Node's name, with whether it is Ready. */
  async readiness() {
    const { items } = await this.get("nodes");
    const isReady = ({ type, status }) => type === "Ready" && status === "True";
    return Object.fromEntries(
      items.map((node) => [node.metadata.name, node.status.conditions.some(isReady)]),
    );
  }
}
