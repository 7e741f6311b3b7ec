// Upgrading and asking clusters of light nodes, beside the same scripts sent by plain ssh.
import assert from "node:assert/strict";
import { StackState } from "../../dist/automation/engine/state.js";
import { NodeShell } from "../../dist/automation/engine/node-shell.js";
import { installData } from "../../dist/core/host/node-data.js";
import { preflightData } from "../../dist/core/host/preflight.js";
import { keptScriptInput, scriptCommand, scriptInput } from "../../dist/core/host/script.js";
import { hostSettingsOf } from "../../dist/core/lifecycle/host-settings.js";
import { NodeShells } from "../../dist/core/lifecycle/shells.js";
import { plannedNodes } from "../../dist/core/spec/plan.js";
import { combinedSpec } from "../../dist/core/state/ownership.js";
import { succeeds } from "../e2e/support/cluster.mjs";
import { folderWith } from "../support/files.mjs";
import { plainSsh, seconds } from "./measure.mjs";
import { keepInput } from "./nodes.mjs";

/**
 * Times each node's steps, one `ssh` for each, with `parallel` nodes at a time.
 * @param batches run one after another. Each lists, by node, steps as `[address, action, stdin]`
 */
function bySsh(stage, cluster, batches, parallel) {
  const files = {};
  const lines = batches.map((nodes, batch) => {
    const scripts = nodes.map((steps, node) => {
      const calls = steps.map(([address, action, stdin], step) => {
        const name = `${batch}.${node}.${step}`;
        Object.assign(files, { [name]: stdin, [action]: scriptCommand(action) });
        return `${plainSsh(cluster.ssh)} ${address} "$(cat ${action})" <${name} >/dev/null`;
      });
      files[`${batch}.${node}`] = calls.join(" &&\n");
      return `${batch}.${node}`;
    });
    files[batch] = scripts.join("\n");
    return `xargs -P${parallel} -n1 sh <${batch}`;
  });
  const cwd = folderWith(files);
  const options = { cwd, timeoutMs: 1_800_000 };
  return seconds(() => succeeds(stage.lab.exec(["sh", "-c", lines.join(" && ")], options)));
}

const stateOf = async (cluster) => new StackState({ resources: await cluster.resources() });

async function status500(stage) {
  const cluster = await stage.running(500);
  let result;
  const ours = await seconds(async () => (result = await cluster.k3span("status", "--json")));
  const states = Object.values(JSON.parse(result.stdout).nodes).map(({ state }) => state);
  assert.deepEqual([...new Set(states)], ["ready"]);

  const state = await stateOf(cluster);
  const nodes = state.nodes.map((node) => {
    const { connection, data } = NodeShell.of({}, state, node);
    return [[connection.host, "look", scriptInput("status", { ...data, foreign: false })]];
  });
  return { ours, baseline: await bySsh(stage, cluster, [nodes], 32) };
}

/** What k3span's plan has for each node, after it has checked all hosts. */
async function upgradeBySsh(stage, cluster, version) {
  const state = await stateOf(cluster);
  const [spec, { memory }] = [combinedSpec(state.record), state.record];
  const shells = new NodeShells(spec, memory);
  const server = await shells.of(plannedNodes(spec)[0]);
  const checks = [];
  const turns = [];
  for (const node of plannedNodes(spec)) {
    const settings = hostSettingsOf(node, spec, memory, version);
    const { data } = await shells.of(node, {
      ...installData(settings),
      ...preflightData(settings),
    });
    const service = { ...NodeShell.of({}, state, node.name).data, version, fingerprint: version };
    const onHost = (script, action) => [node.host, action, scriptInput(script, data)];
    const onServer = (action) => [
      server.connection.host,
      action,
      scriptInput("cluster", {
        ...server.data,
        target: node.name,
        version,
        force: false,
        returns: true,
      }),
    ];
    checks.push([onHost("preflight", "check")]);
    turns.push([
      [node.host, "save", await keepInput(data, { isNew: false })],
      onHost("preflight", "check"),
      ...(node.role === "master" ? [onHost("backup", "before-upgrade")] : []),
      onHost("host", "upgrade"),
      onServer("drain"),
      [node.host, "start", keptScriptInput("service", service)],
      onServer("resume"),
    ]);
  }
  const [master, ...workers] = turns;
  return (
    (await bySsh(stage, cluster, [checks], 32)) +
    (await bySsh(stage, cluster, [[master], workers], 10))
  );
}

async function upgrade100(stage) {
  const hosts = await stage.lightHosts();
  const addresses = await stage.once("hosts to upgrade", () => stage.take(202));
  await hosts.wipe(addresses);
  const [from, to] = stage.lab.versions.slice(-2);
  const clusters = [];
  for (const own of [addresses.slice(0, 101), addresses.slice(101)]) {
    const cluster = await stage.lightCluster(own, {
      k3s: { version: from },
      maxUnavailable: "10%",
    });
    await cluster.apply();
    clusters.push(cluster);
  }
  const [ours, theirs] = clusters;
  ours.configure({ k3s: { version: to } });
  const times = {
    ours: await seconds(() => ours.apply()),
    baseline: await upgradeBySsh(stage, theirs, to),
  };
  for (const cluster of clusters) {
    const { nodes } = JSON.parse((await cluster.k3span("status", "--json")).stdout);
    assert.deepEqual([...new Set(Object.values(nodes).map((it) => it.kubeletVersion))], [to]);
  }
  return times;
}

export const dayTwoRows = [
  { name: "upgrade-100", target: 1.5, run: upgrade100 },
  { name: "status-500", target: 1.25, run: status500 },
];
