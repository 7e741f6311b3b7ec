import type { Command } from "commander";
import { displayOn } from "./progress";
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
import {
  dataLossFlag,
  type WorkloadFlags,
  withWorkloadFlags,
  workloadOptions,
} from "./workload-flags";

interface Flags extends CommonFlags, MasterFlags {
  readonly name?: string;
}

interface RenderFlags extends Partial<CommonFlags>, WorkloadFlags {
  readonly validate?: boolean;
  readonly showSecrets?: boolean;
}

interface RemoveFlags extends Flags {
  readonly allowDataLoss?: boolean;
}

interface DeployFlags extends Flags, WorkloadFlags {
  readonly wait: boolean;
  readonly validate: boolean;
  readonly timeout?: string;
  readonly allowDataLoss?: boolean;
}

export function defineManifestCommands(program: Command): void {
  const setCommand = (
    syntax: string,
    summary: string,
    example: string,
    cluster: "required" | "optional" = "optional",
  ): Command =>
    withMasterFlags(subcommand(program, syntax, { summary, example, cluster, changes: true }));

  withWorkloadFlags(
    subcommand(program, "render [folder]", {
      summary: "Print a folder's final objects, after templates, patches and hooks",
      example: "render ./examples/hello --json",
      cluster: "optional",
    }),
  )
    .option("--validate", "check them against the cluster's schemas")
    .option("--show-secrets", "print secret values in the place of [secret]")
    .action(render);

  withWorkloadFlags(
    setCommand(
      "deploy-manifests [folder]",
      "Apply a folder of manifests as a set, pruning what has left it",
      "deploy-manifests ./examples/hello --cluster farm",
    ),
  )
    .option("--name <set>", "the set's name (default: the folder's)")
    .option("--no-wait", "do not wait for pods to be ready")
    .option("--timeout <seconds>", "for each wait (default: 300)")
    .option("--no-validate", "do not check the objects against their schemas first")
    .option(...dataLossFlag)
    .action(deployManifests);

  setCommand(
    "remove-manifests [folder]",
    "Delete the objects that a set made",
    "remove-manifests --name hello --cluster farm --yes",
    "required",
  )
    .option("--name <set>", "the set's name (default: the folder's)")
    .option(
      "--allow-data-loss",
      "delete its Namespaces and CRDs even with the objects of others in them",
    )
    .action(removeManifests);

  setCommand(
    "registry-secrets",
    "Keep image pull secrets for DOCKER_REGISTRIES, DOCKER_USERNAMES and DOCKER_PASSWORDS",
    "registry-secrets --cluster farm --namespace shop",
  )
    .option("--namespace <name>", "(default: default)")
    .action(registrySecrets);
}

async function render(folder: string | undefined, flags: RenderFlags): Promise<void> {
  const { cluster, dir, validate, showSecrets } = flags;
  // Not through ClusterManager, which loads what a folder alone has no need of.
  const { render } = await import("../operations/workloads/render.js");
  const { createContext } = await import("../context.js");
  const { toYaml } = await import("../../core/manifests/yaml.js");
  const { show } = await displayOn(process.stderr, { TERM: "dumb" });
  const objects = await render(show, () => createContext({ dir, onProgress: show }), {
    ...workloadOptions(folder, flags),
    ...{ cluster, validate, showSecrets },
  });
  print(
    flags,
    objects,
    flags.json
      ? ""
      : objects
          .map((it) => toYaml(it))
          .join("---\n")
          .replace(/\n$/, ""),
  );
}

async function deployManifests(folder: string | undefined, flags: DeployFlags): Promise<void> {
  const { cluster, name, timeout, allowDataLoss, dryRun } = flags;
  const options = {
    ...workloadOptions(folder, flags),
    ...masterOptions(flags),
    ...{ cluster, name, timeout, allowDataLoss, dryRun },
    // Left out unless they are given, so that a config file's own count.
    wait: flags.wait ? undefined : false,
    validate: flags.validate ? undefined : false,
  };
  const result = await withManager(flags, (it) => it.deployManifests(options));
  print(flags, result, ...objectLines(result.objects, result.dryRun));
}

async function removeManifests(folder: string | undefined, flags: RemoveFlags): Promise<void> {
  const { cluster, masterIp, name, allowDataLoss, dryRun } = flags;
  if (name ?? folder)
    await confirm(
      flags,
      `delete the objects of the set ${name ?? folder}, with any data in its claims and Namespaces${allowDataLoss ? ", also that of others" : ""}`,
    );
  const result = await withManager(flags, (it) =>
    it.removeManifests({ cluster, masterIp, folder, name, allowDataLoss, dryRun }),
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
