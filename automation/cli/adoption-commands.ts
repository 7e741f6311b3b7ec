// The commands that take a running cluster over, and hand one back.
import type { Command } from "commander";
import { K3spanError } from "../../core/errors";
import { withoutUndefined } from "../../core/objects";
import type { AdoptOptions, AdoptResult } from "../operations/adoption/adopt";
import { runTask } from "./host-commands";
import { withManager } from "./session";
import { absolute, type CommonFlags, print, subcommand } from "./shared";
import { planLines, table } from "./text";

interface AdoptFlags extends CommonFlags {
  readonly host: string;
  readonly sshUser?: string;
  readonly sshPort?: string;
  readonly sshKey?: string;
  readonly backup?: string;
}

export function defineAdoptionCommands(program: Command): void {
  subcommand(program, "adopt", {
    summary: "Take over a k3s cluster that runs already, and restart nothing",
    example:
      "adopt --cluster farm --host 198.51.100.10 --ssh-user ubuntu --ssh-key ~/.ssh/id_ed25519",
    cluster: "none",
    changes: true,
  })
    .argument(
      "[file]",
      "logins in JSON or YAML, or - for stdin: ssh for all, and nodes by name with host and ssh",
    )
    .requiredOption("--cluster <name>", "the name to give it, which is its stack's")
    .requiredOption("--host <host>", "the address or name at which SSH reaches one of its servers")
    .option("--ssh-user <user>", "root, or a user with sudo (default: root)")
    .option("--ssh-port <port>", "(default: 22)")
    .option("--ssh-key <path>", "a private key file (default: what ssh would use)")
    .option("--backup <file>", "where the backup goes (default: CLUSTER-TIME.tar.gz)")
    .action(adopt);

  subcommand(program, "unprotect [names...]", {
    summary: "Let nodes be removed, and their cluster destroyed; by default, all",
    example: "unprotect barn --cluster farm",
    cluster: "required",
    changes: true,
  }).action(async (names: string[], flags: CommonFlags) => {
    const { cluster, dryRun } = flags;
    const result = await withManager(flags, (it) => it.unprotect({ cluster, names, dryRun }));
    const nodes = result.unprotected.join(", ");
    const line = `${dryRun ? "Would no longer be" : "No longer"} protected: ${nodes}.`;
    print(flags, result, nodes ? line : "There is nothing to do.");
  });

  subcommand(program, "release", {
    summary: "Hand a cluster back, running, and delete its stack",
    example: "release --cluster farm --yes",
    cluster: "required",
    changes: true,
  }).action((flags: CommonFlags) =>
    runTask(
      flags,
      { harm: "delete its stack, with its logins, and leave it running", done: "Handed back" },
      (it, dryRun) => it.release({ cluster: flags.cluster, dryRun }),
    ),
  );
}

async function adopt(file: string | undefined, flags: AdoptFlags): Promise<void> {
  const { readNodeFile } = await import("./node-file.js");
  const { fields = {}, baseDir } = file ? await readNodeFile(file, "the keys ssh and nodes") : {};
  const stray = Object.keys(fields).find((key) => key !== "ssh" && key !== "nodes");
  if (stray)
    throw new K3spanError(
      "invalid-input",
      `${file}: ${stray} is unknown. The keys here are ssh and nodes.`,
    );

  const { cluster, host, dryRun, backup: backupFile } = flags;
  const fromFlags = withoutUndefined({
    user: flags.sshUser,
    port: flags.sshPort,
    keyPath: absolute(flags.sshKey),
  });
  // The library checks these.
  const { ssh, nodes } = fields as Pick<AdoptOptions, "ssh" | "nodes">;
  const options = {
    cluster,
    host,
    ssh: { ...ssh, ...fromFlags },
    nodes,
    baseDir,
    backupFile,
    dryRun,
  };
  const result = await withManager(flags, (it) => it.adopt(options));
  print(flags, result, ...describe(result));
}

function describe(result: AdoptResult): string[] {
  const { clusterName, k3sVersion, datastore, nodes, keys, unmanaged, backupFile, dryRun } = result;
  const rows = Object.entries(nodes).map(([name, it]) => [
    name,
    it.role,
    it.host,
    it.keys.join(", "),
  ]);
  const ending = dryRun
    ? planLines(result.plan)
    : [
        ...(backupFile ? [`Saved a backup, which is a secret, to ${backupFile}.`] : []),
        `Adopted as cluster ${clusterName}, with no restart. Its nodes are protected until "k3span unprotect".`,
      ];
  return [
    `k3s ${k3sVersion}, datastore ${datastore}. Settings of all servers: ${keys.join(", ") || "none"}.`,
    ...(rows.length > 0 ? table("NODE ROLE ADDRESS SETTINGS", rows) : []),
    ...unmanaged.map(({ node, reason }) => `Left as it is: ${node}: ${reason}`),
    ...(rows.length > 0 ? ending : ["There is no node left to adopt."]),
  ];
}
