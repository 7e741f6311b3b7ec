import { K3spanError } from "../../../core/errors";
import { chooseRelease, isBefore, isRelease } from "../../../core/k3s/versions";
import { parse } from "../../../core/spec/parse";
import { k3sVersion } from "../../../core/values/schemas";
import { withUnfinishedFile } from "../../../core/state/journal";
import type { Context } from "../../context";
import type { ForceOptions } from "../../engine/force";
import { unfinishedUpgrade } from "../../status/unfinished";
import {
  type Cluster,
  maintain,
  type MaintenanceOptions,
  type MaintenanceResult,
  type Task,
} from "./maintenance";

export interface UpgradeOptions extends MaintenanceOptions, ForceOptions {
  /** A release, or a channel such as `v1.35`. @default where the cluster's own channel points now */
  readonly to?: string | undefined;
}

export function upgrade(context: Context, options: UpgradeOptions): Promise<MaintenanceResult> {
  const to = parse(k3sVersion.optional(), options.to, "The version");
  return maintain(context, "upgrade", options, async (cluster) => {
    const operation = await chooseUpgrade(cluster, to);
    return operation && { operation, force: options.force };
  });
}

/** Undefined when every node runs the release already, and there is no new choice to store. */
export async function chooseUpgrade(
  { state, record }: Cluster,
  to: string | undefined,
): Promise<Task["operation"] | undefined> {
  const { memory } = record;
  const { requested, upgradedTo, release: running } = memory.version;
  const begun = unfinishedUpgrade(state);
  const hasStragglers = Object.values(memory.nodes).some(({ behind }) => behind);
  const inFile = withUnfinishedFile(record, state.unfinishedWork?.file).file.k3s?.version;

  if (inFile !== undefined && isRelease(inFile)) {
    if ((begun || hasStragglers) && (to ?? inFile) === inFile)
      return { kind: "upgrade", release: inFile };
    throw new K3spanError(
      "refused",
      `The stack's file asks for k3s ${inFile}. Change k3s.version there, and run "k3span up".`,
    );
  }
  // Its channel may have moved on since, and what was begun comes first.
  if (begun && to === undefined) {
    const release = await chooseRelease(begun.target, running, memory);
    return { kind: "upgrade", release, to: begun.to };
  }

  const channel = upgradedTo ?? requested;
  const finishFirst = `The upgrade to ${begun?.target} is unfinished. Finish it with "k3span up".`;
  const release = await chooseRelease(to ?? channel, running, memory).catch((error: unknown) => {
    if (!begun || !(error instanceof K3spanError) || error.code !== "refused") throw error;
    throw new K3spanError("refused", `${error.message}\n${finishFirst}`);
  });
  if (begun && begun.done > 0 && isBefore(release, begun.target)) {
    throw new K3spanError(
      "refused",
      `Some nodes run a newer release than ${release}, and k3s cannot be downgraded. ${finishFirst}`,
    );
  }
  const isNew = release !== running || (to ?? channel) !== channel;
  return isNew || begun || hasStragglers ? { kind: "upgrade", release, to } : undefined;
}
