// The flags that shape a folder, for `render` and `deploy-manifests`.
import { type Command, InvalidArgumentError } from "commander";
import { mergeValues } from "../../core/values/secrets";
import type { JsonObject } from "../../core/objects";
import type { WorkloadOptions } from "../operations/workloads/workload-options";
import { collect } from "./shared";

export interface WorkloadFlags {
  readonly config?: string;
  readonly include?: string[];
  readonly exclude?: string[];
  readonly namespace?: string;
  readonly createNamespace?: boolean;
  readonly template?: boolean;
  readonly values?: string[];
  readonly secretValues?: string[];
  readonly set?: JsonObject;
  readonly patches?: string;
  readonly hooks?: string;
  readonly restartOnChange?: boolean;
}

export const dataLossFlag = [
  "--allow-data-loss",
  "let claims, volumes, Namespaces and CRDs be pruned or recreated",
] as const;

export function withWorkloadFlags(command: Command): Command {
  return command
    .option("--config <file>", "manifests, helm and secrets, with the keys of a stack file")
    .option("--include <glob>", "read only these files; may be repeated", collect)
    .option("--exclude <glob>", "skip these files and folders; may be repeated", collect)
    .option("-n, --namespace <name>", "for objects that name none")
    .option("--create-namespace", "make that namespace too")
    .option("--template", "render every file as a template, not only *.j2 and *.tmpl.yaml")
    .option("--values <file>", "values for templates and hooks; may be repeated", collect)
    .option("--secret-values <file>", "the same, kept secret; may be repeated", collect)
    .option(
      "--set <key=value>",
      "one value, as text, such as db.host=pg; may be repeated",
      setValue,
    )
    .option("--patches <file>", "a list of patches")
    .option("--hooks <module>", "a JavaScript module of transformers and validators")
    .option(
      "--restart-on-change",
      "roll a workload when a ConfigMap or Secret that it names changes",
    );
}

function setValue(pair: string, earlier: JsonObject = {}): JsonObject {
  const [, key, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (!key) throw new InvalidArgumentError("Expected key=value.");
  const nested = key.split(".").reduceRight<unknown>((value, part) => ({ [part]: value }), text);
  return mergeValues(earlier, nested as JsonObject);
}

export function workloadOptions(folder: string | undefined, flags: WorkloadFlags): WorkloadOptions {
  const { config, include, exclude, namespace, createNamespace, template, hooks } = flags;
  return {
    ...{ folder, config, include, exclude, namespace, createNamespace, template, hooks },
    restartOnChange: flags.restartOnChange,
    values: flags.set,
    valuesFiles: flags.values,
    secretValuesFiles: flags.secretValues,
    patchesFile: flags.patches,
  };
}
