// The commands that give files and variables for this machine.
import type { Command } from "commander";
import { quote } from "shlex";
import { withManager } from "./session";
import { type CommonFlags, print, subcommand } from "./shared";

export function defineFileCommands(program: Command): void {
  const dryRun = ["--dry-run", "say what would be written, and write nothing"] as const;

  subcommand(program, "init", {
    summary: "Write a commented stack file",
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
    summary: "Print, write or merge the admin's kubeconfig, which is a secret",
    example: "kubeconfig --cluster farm --merge",
    cluster: "required",
  })
    .option("-o, --output <file>", "write it to a file that only you can read")
    .option(
      "--merge",
      "add it to that file, or to $KUBECONFIG or ~/.kube/config, as k3span-CLUSTER",
    )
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
  const { cluster = "default", dir, dryRun } = flags;
  const result = await withManager(flags, (it) => it.init({ cluster, dryRun }));
  const next = `Put your machines in, then run: k3span up --cluster ${cluster}${dir ? ` --dir ${quote(dir)}` : ""}`;
  print(
    flags,
    result,
    ...(dryRun ? [`Would write ${result.file}`] : [`Wrote ${result.file}`, next]),
  );
}

async function exportCluster(flags: CommonFlags): Promise<void> {
  const result = await withManager(flags, (it) => it.export({ cluster: flags.cluster }));
  print(flags, result, result.stackFile.trimEnd());
}

async function kubeconfig(
  flags: CommonFlags & { output?: string; merge?: boolean },
): Promise<void> {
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

async function env(flags: Partial<CommonFlags>): Promise<void> {
  const result = await withManager(flags, (it) => it.env({ cluster: flags.cluster }));
  const exports = Object.entries(result.env).map(
    ([name, value]) => `export ${name}=${quote(value)}`,
  );
  if (!flags.json) console.error(`Run pulumi in ${result.dir}`);
  print(flags, result, ...exports);
}
