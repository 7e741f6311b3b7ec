// Making, growing and checking clusters of light nodes.
import assert from "node:assert/strict";
import { readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { revealed } from "../../dist/automation/engine/state.js";
import { sendScripts } from "../../dist/core/host/kept-scripts.js";
import { scriptCommand, scriptData, scriptInput } from "../../dist/core/host/script.js";
import { defaults } from "../../dist/core/spec/plan.js";
import { succeeds } from "../e2e/support/cluster.mjs";
import { checkout, folderWith } from "../support/files.mjs";
import { plainSsh, seconds, secondsAndMemory } from "./measure.mjs";

const PARALLEL = 32;

export async function addNodeTo(stage, cluster) {
  const [host] = await stage.take(1);
  return seconds(() => cluster.addWorker(host));
}

const BARE_PROGRAM = `const { remote } = require("@pulumi/command");
const { count, connection } = JSON.parse(process.env.BARE);
for (let index = 0; index < count; index++)
  new remote.Command("command-" + index, { connection, create: "true" });`;

/** Gives a function that runs `pulumi up` with one more Command than the last time, from five. */
async function bareProject(stage) {
  const { ssh } = await stage.lightHosts();
  const [host] = await stage.take(1);
  const connection = { host, port: ssh.port, privateKey: readFileSync(ssh.keyPath, "utf8") };
  // Laid out as k3span's own project is, so that Pulumi searches no more packages for plugins.
  const cwd = folderWith({
    "Pulumi.yaml": `{ name: bare, main: program/main.js, runtime: { name: nodejs, options: { typescript: false } } }`,
    "package.json": "{}",
    "program/main.js": BARE_PROGRAM,
  });
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  let count = 4;
  const pulumi = (...args) => {
    const env = {
      PULUMI_BACKEND_URL: `file://${cwd}`,
      PULUMI_CONFIG_PASSPHRASE: "bench",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      BARE: JSON.stringify({ count: count++, connection }),
    };
    return succeeds(stage.lab.exec(["pulumi", "--non-interactive", ...args], { cwd, env }));
  };
  const up = () => pulumi("up", "--yes", "--skip-preview");
  await pulumi("stack", "init", "bare");
  await up();
  return up;
}

/** The input that puts a host's scripts in place, as a hook does before its first Command. */
export async function keepInput(data, nextRun) {
  let input;
  const run = (script, _, more) => (input = scriptInput(script, { ...data, ...more.data }));
  await sendScripts({ data, run }, defaults.timeouts, nextRun);
  return input;
}

/** Sends fresh hosts the scripts and the Commands that made `cluster`, by plain ssh, and labels the Nodes. */
async function replay(stage, cluster, addresses) {
  const resources = await cluster.resources();
  const { hex: id } = resources.find(({ urn }) => urn.endsWith("::k3s-id")).outputs;
  const [master, ...workers] = addresses;
  // The state holds none of these.
  const { version } = cluster.settings.k3s;
  const unstored = { version, families: 4, offline: false, skip_selinux: false };
  const files = { workers: workers.join("\n"), keep: scriptCommand("save"), label: "sh" };
  for (const { urn, inputs } of resources.filter((it) => /\/(host|service|access)$/.test(it.urn))) {
    const { connection, create, stdin } = revealed(inputs);
    const address = addresses[cluster.addresses.indexOf(connection.host)];
    const part = /\w+$/.exec(urn)[0];
    // Under another id, so that they make another cluster.
    const input = stdin.replaceAll(id, `${id}0`);
    files[`${address}.${part}`] = input;
    files[part] = create;
    if (part === "host")
      files[`${address}.keep`] = await keepInput(
        { ...scriptData(input), ...unstored },
        { isNew: true },
      );
  }
  files[`${master}.label`] = Object.entries(cluster.nodes)
    .map(([name, { labels }]) => `k3s kubectl label node ${name} rack=${labels.rack} || exit`)
    .join("\n");
  files.send = `set -e; host=$1; shift
    for part; do ${plainSsh(cluster.ssh)} "$host" "$(cat "$part")" <"$host.$part" >/dev/null; done`;
  const script = `sh send ${master} keep host service access &&
    xargs -P${PARALLEL} -I{} sh send {} keep host service <workers && sh send ${master} label`;
  const cwd = folderWith(files);
  return seconds(() => succeeds(stage.lab.exec(["sh", "-c", script], { cwd })));
}

async function create500(stage) {
  const hosts = await stage.lightHosts();
  const addresses = await stage.once("hosts to create on", () => stage.take(1000));
  await hosts.wipe(addresses);
  const cluster = await stage.lightCluster(addresses.slice(0, 500));
  const made = await secondsAndMemory(stage.lab, () => cluster.apply("--parallel", `${PARALLEL}`));
  stage.keep("cluster of 500", cluster);
  const baseline = await replay(stage, cluster, addresses.slice(500));
  return { ours: made.seconds, baseline, megabytes: made.megabytes };
}

async function idleUp(stage, size) {
  const [cluster, hosts] = [await stage.running(size), await stage.lightHosts()];
  let took;
  const connections = await hosts.connectionsDuring(async () => {
    took = await seconds(() => cluster.apply());
  });
  assert.deepEqual(connections, [], "An up with nothing to do made SSH connections.");
  return took;
}

/** In megabytes, as a later update leaves it. */
async function stateSize(stage) {
  const cluster = await stage.running(500);
  await cluster.apply();
  const { size } = statSync(
    join(cluster.stateDir, ".pulumi/stacks/k3span", `${cluster.name}.json`),
  );
  return { ours: size / 1e6 };
}

export const nodeRows = [
  {
    name: "add-node",
    target: 1.75,
    run: async (stage) => ({
      ours: await addNodeTo(stage, await stage.running(5)),
      baseline: await seconds(await stage.once("bare project", () => bareProject(stage))),
    }),
  },
  { name: "create-500", target: 1, run: create500 },
  { name: "state-500", target: 7, run: stateSize },
  {
    name: "idle-up-500",
    target: 4,
    run: async (stage) => ({ ours: await idleUp(stage, 500), baseline: await idleUp(stage, 50) }),
  },
  {
    name: "add-node-500",
    target: 1.5,
    run: async (stage) => ({
      ours: await addNodeTo(stage, await stage.running(500)),
      baseline: await addNodeTo(stage, await stage.running(5)),
    }),
  },
];
