import type { Command } from "commander";
import { withManager } from "./session";
import {
  type CommonFlags,
  confirm,
  type MasterFlags,
  masterOptions,
  print,
  subcommand,
  withMasterFlags,
} from "./shared";
import { objectLines } from "./text";

interface Flags extends CommonFlags, MasterFlags {
  readonly name?: string;
}

export function defineManifestCommands(program: Command): void {
  const setCommand = (syntax: string, summary: string, example: string): Command =>
    withMasterFlags(
      subcommand(program, syntax, { summary, example, cluster: "optional", changes: true }),
    );

  setCommand(
    "deploy-manifests <folder>",
    "Apply a folder of manifests as a set, pruning what has left it",
    "deploy-manifests ./examples/hello --cluster farm",
  )
    .option("--name <set>", "the set's name (default: the folder's)")
    .option("--no-wait", "do not wait for pods to be ready")
    .action(deployManifests);

  setCommand(
    "remove-manifests [folder]",
    "Delete the objects that a set made",
    "remove-manifests --name hello --cluster farm --yes",
  )
    .option("--name <set>", "the set's name (default: the folder's)")
    .action(removeManifests);

  setCommand(
    "registry-secrets",
    "Keep image pull secrets for DOCKER_REGISTRIES, DOCKER_USERNAMES and DOCKER_PASSWORDS",
    "registry-secrets --cluster farm --namespace shop",
  )
    .option("--namespace <name>", "(default: default)")
    .action(registrySecrets);
}

async function deployManifests(folder: string, flags: Flags & { wait: boolean }): Promise<void> {
  const { cluster, name, wait, dryRun } = flags;
  const result = await withManager(flags, (it) =>
    it.deployManifests({ cluster, folder, name, wait, dryRun, ...masterOptions(flags) }),
  );
  print(flags, result, ...objectLines(result.objects, result.dryRun));
}

async function removeManifests(folder: string | undefined, flags: Flags): Promise<void> {
  const { cluster, masterIp, name, dryRun } = flags;
  if (name ?? folder) await confirm(flags, `delete the objects of the set ${name ?? folder}`);
  const result = await withManager(flags, (it) =>
    it.removeManifests({ cluster, masterIp, folder, name, dryRun }),
  );
  print(flags, result, ...objectLines(result.objects, result.dryRun));
}

async function registrySecrets(flags: Flags & { namespace?: string }): Promise<void> {
  const { cluster, namespace, dryRun } = flags;
  const result = await withManager(flags, (it) =>
    it.createRegistrySecrets({ cluster, namespace, dryRun, ...masterOptions(flags) }),
  );
  print(
    flags,
    result,
    ...objectLines(result.objects, result.dryRun),
    `imagePullSecrets: ${result.secrets.join(", ")}`,
  );
}
