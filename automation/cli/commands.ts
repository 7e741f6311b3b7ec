import type { Command } from "commander";
import { quote } from "shlex";
import type { Changes } from "../engine/update-log";
import { type CommonFlags, confirm, managerFor, print, subcommand } from "./shared";

export function defineCommands(program: Command): void {
  subcommand(program, "remove-node <names...>", {
    summary: "Drain nodes, take them out of the cluster and uninstall k3s",
    example: "remove-node barn --cluster farm --yes",
    cluster: "required",
    changes: true,
  }).action(removeNode);

  subcommand(program, "deploy-manifests <folder>", {
    summary: "Apply a folder of manifests as a set, pruning what has left it",
    example: "deploy-manifests ./examples/hello --cluster farm",
    cluster: "required",
    changes: true,
  })
    .option("--name <set>", "the set's name (default: the folder's)")
    .option("--no-wait", "do not wait for pods to be ready")
    .action(deployManifests);

  subcommand(program, "up", {
    summary: "Apply the cluster's stack file, as pulumi up does",
    example: "up --cluster dev --dry-run",
    cluster: "required",
    changes: true,
  }).action(up);

  subcommand(program, "destroy", {
    summary: "Delete the cluster, and uninstall k3s from all its hosts",
    example: "destroy --cluster farm --yes",
    cluster: "required",
    changes: true,
  }).action(destroy);

  subcommand(program, "kubeconfig", {
    summary: "Print the admin's kubeconfig, which is a secret",
    example: "kubeconfig --cluster farm | install -m 600 /dev/stdin farm.yaml",
    cluster: "required",
  }).action(kubeconfig);

  subcommand(program, "env", {
    summary: "Print the variables with which plain pulumi opens the same state",
    example: "env --cluster farm",
    cluster: "optional",
  }).action(env);
}

async function removeNode(names: string[], flags: CommonFlags): Promise<void> {
  const { cluster, dryRun } = flags;
  await confirm(flags, `drain ${names.join(", ")} and delete k3s with its data there`);
  const result = await (await managerFor(flags)).removeNode({ cluster, names, dryRun });
  const removed = result.removed.join(", ");
  const done = dryRun
    ? `Would drain and uninstall ${removed}.`
    : `Removed ${removed} from ${cluster}.`;
  print(flags, result, removed ? done : `${names.join(", ")}: removed already.`);
}

async function deployManifests(
  folder: string,
  flags: CommonFlags & { name?: string; wait: boolean },
): Promise<void> {
  const { cluster, name, wait, dryRun } = flags;
  const result = await (
    await managerFor(flags)
  ).deployManifests({ cluster, folder, name, wait, dryRun });
  print(flags, result, ...changeLines("Objects", result.objects, result.dryRun));
}

async function up(flags: CommonFlags): Promise<void> {
  const { cluster, dryRun } = flags;
  const manager = await managerFor(flags);
  if (!dryRun && !flags.yes) {
    const { nodes, objects } = (await manager.up({ cluster, dryRun: true })).changes;
    const leaving = [...nodes.deleted.map((name) => `node ${name}`), ...objects.deleted];
    if (leaving.length > 0) await confirm(flags, `delete ${leaving.join(", ")}`);
  }
  const result = await manager.up({ cluster, dryRun });
  const { nodes, objects } = result.changes;
  print(
    flags,
    result,
    ...changeLines("Nodes", nodes, result.dryRun),
    ...changeLines("Objects", objects, result.dryRun),
  );
}

async function destroy(flags: CommonFlags): Promise<void> {
  const { cluster, dryRun } = flags;
  await confirm(flags, `delete cluster ${cluster} with all its data`);
  const result = await (await managerFor(flags)).destroy({ cluster, dryRun });
  const nodes = result.removed.join(", ") || "none";
  print(flags, result, `${dryRun ? "Would destroy" : "Destroyed"} ${cluster}. Nodes: ${nodes}.`);
}

async function kubeconfig(flags: CommonFlags): Promise<void> {
  const text = await (await managerFor(flags)).kubeconfig({ cluster: flags.cluster });
  print(flags, { kubeconfig: text }, text.trimEnd());
}

async function env(flags: Partial<CommonFlags>): Promise<void> {
  const result = await (await managerFor(flags)).env({ cluster: flags.cluster });
  const exports = Object.entries(result.env).map(
    ([name, value]) => `export ${name}=${quote(value)}`,
  );
  if (!flags.json) console.error(`Run pulumi in ${result.dir}`);
  print(flags, result, ...exports);
}

function changeLines(subject: string, changes: Changes, dryRun: boolean): string[] {
  const kinds = ["created", "changed", "deleted"] as const;
  const counts = kinds.map((kind) => `${changes[kind].length} ${kind}`).join(", ");
  const details = dryRun
    ? kinds.flatMap((kind) => changes[kind].map((name) => `${name} would be ${kind}`))
    : [];
  return [...details, `${subject}: ${counts}${dryRun ? " (dry run)" : ""}.`];
}
