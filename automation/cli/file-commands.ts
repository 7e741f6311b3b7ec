// The commands that give files and variables for this machine.
import path from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { K3spanError } from "../../core/errors";
import type { Grant } from "../../core/kube/users";
import { withManager } from "./session";
import { type CommonFlags, print, subcommand } from "./shared";
import { grantInWords } from "./text";

interface KubeconfigFlags extends CommonFlags, Partial<Grant> {
  readonly output?: string;
  readonly merge?: boolean;
  readonly ttl?: string;
}

export function defineFileCommands(program: Command): void {
  const dryRun = ["--dry-run", "say what would be written, and write nothing"] as const;

  subcommand(program, "init", {
    summary: "Write a project that can be committed, with a commented stack file",
    example: "init --cluster farm --dir .",
    cluster: "optional",
  })
    .option(...dryRun)
    .action(init);

  subcommand(program, "export", {
    summary: "Print the whole cluster as a stack file, with its secrets encrypted",
    example: "export --cluster farm > farm.yaml && mv farm.yaml Pulumi.farm.yaml",
    cluster: "required",
  }).action(exportCluster);

  subcommand(program, "kubeconfig", {
    summary: "Print, write or merge the admin's or a user's kubeconfig, which is a secret",
    example: "kubeconfig --cluster farm --merge",
    cluster: "required",
  })
    .option("-o, --output <file>", "write it to a file that only you can read")
    .option(
      "--merge",
      "add it to that file, or to $KUBECONFIG or ~/.kube/config, as k3span-CLUSTER",
    )
    .option("--user <name>", "for this user, with a token that expires and can be revoked")
    .option("--role <role>", "with --user: view, edit, admin or cluster-admin")
    .option("--namespace <name>", "with --user: only there (default: the whole cluster)")
    .option("--ttl <time>", "with --user: how long the token lasts (default: 8h)")
    .option(...dryRun)
    .action(kubeconfig);

  subcommand(program, "env", {
    summary: "Print the variables with which plain pulumi opens the same state",
    example: "env --cluster farm",
    cluster: "optional",
  }).action(env);

  subcommand(program, "schema", {
    summary: "Print the JSON Schema of a stack file, for editors",
    example: "schema > k3span.schema.json",
    cluster: "none",
  }).action(async (flags: CommonFlags) =>
    print({ json: true }, await withManager(flags, (it) => it.schema())),
  );
}

async function init(flags: Partial<CommonFlags>): Promise<void> {
  const { cluster = process.env.K3SPAN_CLUSTER || "default", dir, dryRun } = flags;
  const result = await withManager(flags, (it) => it.init({ cluster, dryRun }));
  const next = `Put your machines into ${path.basename(result.file)}, then run: k3span up --cluster ${cluster}${dir ? ` --dir ${quote(dir)}` : ""}`;
  print(
    flags,
    result,
    ...result.files.map((file) => `${dryRun ? "Would write" : "Wrote"} ${file}`),
    ...(dryRun ? [] : [next]),
  );
}

async function exportCluster(flags: CommonFlags): Promise<void> {
  const result = await withManager(flags, (it) => it.export({ cluster: flags.cluster }));
  print(flags, result, result.stackFile.trimEnd());
}

async function kubeconfig(flags: KubeconfigFlags): Promise<void> {
  if ([flags.user, flags.role, flags.namespace, flags.ttl].some((it) => it !== undefined))
    return userKubeconfig(flags);
  const { cluster, output: file, merge, dryRun } = flags;
  if (file === undefined && !merge) {
    const text = await withManager(flags, (it) => it.kubeconfig({ cluster }));
    return print(flags, { kubeconfig: text }, text.trimEnd());
  }
  const result = await withManager(flags, (it) =>
    it.saveKubeconfig({ cluster, file, merge, dryRun }),
  );
  print(
    flags,
    result,
    `${dryRun ? "Would write" : "Wrote"} the context ${result.context} to ${result.file}`,
  );
}

async function userKubeconfig(flags: KubeconfigFlags): Promise<void> {
  const { cluster, user, role, namespace, ttl, output: file, merge, dryRun } = flags;
  // The admin's kubeconfig must never be handed out for one that was meant to be limited.
  if (user === undefined || role === undefined) {
    throw new K3spanError(
      "invalid-input",
      "A user's kubeconfig needs both --user NAME and --role view, edit, admin or cluster-admin.",
    );
  }
  const result = await withManager(flags, (it) =>
    it.grantUser({ cluster, user, role, namespace, ttl, file, merge, dryRun }),
  );
  const lines = [
    ...result.replaced.map(
      (it) => `${dryRun ? "Would revoke" : "Revoked"} ${grantInWords(it)}, with its tokens.`,
    ),
    dryRun
      ? `Would grant ${grantInWords(result)}.`
      : `Granted ${grantInWords(result)}. The token expires at ${result.expiresAt}.`,
    ...(result.file
      ? [`${dryRun ? "Would write" : "Wrote"} the context ${result.context} to ${result.file}`]
      : []),
  ];
  if (result.kubeconfig === undefined) return print(flags, result, ...lines);
  if (!flags.json) console.error(lines.join("\n"));
  print(flags, result, result.kubeconfig.trimEnd());
}

async function env(flags: Partial<CommonFlags>): Promise<void> {
  const { cluster = process.env.K3SPAN_CLUSTER || undefined } = flags;
  const result = await withManager(flags, (it) => it.env({ cluster }));
  const exports = Object.entries(result.env).map(
    ([name, value]) => `export ${name}=${quote(value)}`,
  );
  if (!flags.json) console.error(`Run pulumi in ${result.dir}`);
  print(flags, result, ...exports);
}
