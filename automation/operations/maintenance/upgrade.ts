import { K3spanError } from "../../../core/errors";
import { chooseRelease, isRelease } from "../../../core/k3s/versions";
import { parse } from "../../../core/spec/parse";
import { k3sVersion } from "../../../core/values/schemas";
import type { Context } from "../../context";
import type { ForceOptions } from "../../engine/force";
import { maintain, type MaintenanceOptions, type MaintenanceResult, stepsFor } from "./maintenance";

export interface UpgradeOptions extends MaintenanceOptions, ForceOptions {
  /** A release, or a channel such as `v1.35`. @default where the cluster's own channel points now */
  readonly to?: string | undefined;
}

export function upgrade(context: Context, options: UpgradeOptions): Promise<MaintenanceResult> {
  const to = parse(k3sVersion.optional(), options.to, "The version");
  return maintain(context, options, async ({ record, nodes }) => {
    const { requested, release: running } = record.memory.version;
    if (isRelease(record.file.k3s?.version ?? "")) {
      throw new K3spanError(
        "refused",
        `The stack's file asks for k3s ${requested}. Change k3s.version there, and run "k3span up".`,
      );
    }
    const release = await chooseRelease(to ?? requested, running, record.memory);
    const plan = release === running ? [] : stepsFor(nodes, "upgrade");
    return { operation: { kind: "upgrade", release }, plan, force: options.force };
  });
}
