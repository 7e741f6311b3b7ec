// The commands that tell about a cluster, or reach its nodes.
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { filterEntries } from "../../core/objects";
import type { InventoryFormat } from "../inventory/formats";
import type { ListedCluster } from "../operations/inspect/list";
import { withManager } from "./session";
import { type CommonFlags, print, subcommand } from "./shared";
import { table } from "./text";

export function defineReadingCommands(program: Command): void {
  subcommand(program, "list", {
    summary: "List the backend's clusters, or one cluster's nodes",
    example: "list --cluster farm",
    cluster: "optional",
  }).action(list);

  subcommand(program, "status", {
    summary: "Compare the spec with the machines and Kubernetes; exits 3 on a problem",
    example: "status --cluster farm",
    cluster: "required",
  }).action(status);

  subcommand(program, "check", {
    summary: "Try pods' traffic, DNS, the API and every APIService; exits 3 on a problem",
    example: "check --cluster farm",
    cluster: "required",
  }).action(check);

  subcommand(program, "inventory", {
    summary: "Print the nodes as an Ansible inventory, or as shell exports",
    example: "inventory --cluster farm --keys ./keys > hosts.ini",
    cluster: "required",
  })
    .option("--format <format>", "ini, yaml, json or shell (default: ini)")
    .option(
      "--keys <folder>",
      "write the nodes' SSH keys and pinned host keys there, and name them in the inventory",
    )
    .action(inventory);

  subcommand(program, "ssh <node> [command...]", {
    summary: "Open a shell on a node, or run a command there",
    example: "ssh barn --cluster farm -- df -h",
    cluster: "required",
  }).action(ssh);

  subcommand(program, "logs <node>", {
    summary: "Print k3s's journal on a node",
    example: "logs barn --cluster farm --follow",
    cluster: "required",
  })
    .option("-n, --lines <number>", "how many of the last lines (default: 100)")
    .option("-f, --follow", "go on until Ctrl-C")
    .action(logs);
}

async function list(flags: Partial<CommonFlags>): Promise<void> {
  const { cluster } = flags;
  const result = await withManager(flags, (it) => it.list({ cluster }));
  const [first] = result.clusters;
  if (!first)
    return print(
      flags,
      result,
      'No cluster yet. Start one with "k3span init" or "k3span add-node".',
    );
  const rows = result.clusters.map(
    ({ clusterName, state, nodes = {}, failedNodes, k3sVersion, apiEndpoint }) => {
      const failed = failedNodes.length > 0 ? ` (+${failedNodes.length} failed)` : "";
      return [clusterName, state, `${Object.keys(nodes).length}${failed}`, k3sVersion, apiEndpoint];
    },
  );
  print(
    flags,
    result,
    ...(cluster ? nodeTable(first) : table("CLUSTER STATE NODES K3S API", rows)),
    ...result.clusters.flatMap(openWorkLines),
  );
}

function openWorkLines({ clusterName, unfinished, behind }: ListedCluster): string[] {
  const nodes = Object.entries(behind).map(([name, release]) => `${name} (k3s ${release})`);
  return [
    ...unfinished.map(({ message }) => message),
    ...(nodes.length > 0
      ? [`behind: ${nodes.join(", ")}. Run "k3span up" to bring them level.`]
      : []),
  ].map((line) => `${clusterName}: ${line}`);
}

function nodeTable({ nodes = {}, failedNodes, behind }: ListedCluster): string[] {
  return table("NODE STATE ROLE CLOUD GROUP ADDRESS", [
    ...Object.entries(nodes).map(([name, it]) => [
      name,
      Object.hasOwn(behind, name) ? "behind" : "added",
      it.role,
      it.cloud,
      it.group,
      it.host,
    ]),
    ...failedNodes.map((name) => [name, "failed"]),
  ]);
}

async function status(flags: CommonFlags): Promise<void> {
  const result = await withManager(flags, (it) => it.status({ cluster: flags.cluster }));
  const rows = Object.entries(result.nodes).map(([name, it]) => {
    const etcd = it.etcdHealthy === undefined ? "" : it.etcdHealthy ? "healthy" : "failing";
    return [
      name,
      it.behind ? `${it.state},behind` : it.state,
      it.role,
      it.cloud,
      it.host,
      it.version,
      it.kubeletVersion,
      etcd,
      it.certificatesExpire?.slice(0, 10),
    ];
  });
  const waiting = Object.keys(
    filterEntries(result.nodes, ({ needsReboot }) => needsReboot === true),
  );
  const problems = result.problems.map(
    ({ node, message }) => `${node ?? result.clusterName}: ${message}`,
  );
  print(
    flags,
    result,
    ...table("NODE STATE ROLE CLOUD ADDRESS K3S KUBELET ETCD CERTIFICATES", rows),
    "",
    ...(waiting.length > 0
      ? [`In need of a reboot: ${waiting.join(", ")}. Run "k3span patch --reboot-only".`]
      : []),
    ...(result.healthy ? ["No problem found."] : problems),
  );
  if (!result.healthy) process.exitCode = 3;
}

async function check(flags: CommonFlags): Promise<void> {
  const result = await withManager(flags, (it) => it.check({ cluster: flags.cluster }));
  const rows = result.checks.map((it) => [it.state, it.kind, it.subject, it.message]);
  print(flags, result, ...table("RESULT CHECK OF DETAIL", rows));
  if (!result.healthy) process.exitCode = 3;
}

async function inventory(
  flags: CommonFlags & { format?: InventoryFormat; keys?: string },
): Promise<void> {
  const { cluster, keys } = flags;
  const format = flags.json ? "json" : flags.format;
  process.stdout.write(
    (await withManager(flags, (it) => it.inventory({ cluster, format, keys }))).text,
  );
}

async function ssh(node: string, words: string[], flags: CommonFlags): Promise<void> {
  // As with ssh itself, the words are joined and the remote shell reads them.
  const call = {
    cluster: flags.cluster,
    node,
    command: words.join(" ") || undefined,
    stdin: process.stdin,
  };
  const captured = flags.json ? [new PassThrough(), new PassThrough()] : [];
  const texts = captured.map((stream) => text(stream));
  const [stdout = process.stdout, stderr = process.stderr] = captured;
  const { exitCode } = await withManager(flags, (it) => it.ssh({ ...call, stdout, stderr }));
  for (const stream of captured) stream.end();
  if (flags.json) print(flags, { exitCode, stdout: await texts[0], stderr: await texts[1] });
  process.exitCode = exitCode;
}

async function logs(
  node: string,
  flags: CommonFlags & { lines?: string; follow?: boolean },
): Promise<void> {
  const { cluster, lines } = flags;
  const follow = flags.follow
    ? (line: string): void => console.log(flags.json ? JSON.stringify({ line }) : line)
    : undefined;
  const result = await withManager(flags, (it) => it.logs({ cluster, node, lines, follow }));
  print(flags, result, ...result.lines);
}
