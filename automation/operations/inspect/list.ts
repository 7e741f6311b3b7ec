import type { Context } from "../../context";
import { DamagedState } from "../../engine/damage";
import { withWorkspace } from "../../engine/workspace";
import { type OpenWork, openWork } from "../../status/unfinished";
import {
  type ClusterSummary,
  existingCluster,
  isCluster,
  readableStates,
  summarize,
} from "../cluster/clusters";
import { setsOf } from "../workloads/manifest-sets";

export interface ListOptions {
  /** @default all */
  readonly cluster?: string | undefined;
}

export interface ListedCluster extends ClusterSummary, OpenWork {
  /** `failed` never came up, and `unreadable` is damaged, or needs another passphrase or a newer k3span. */
  readonly state: "up" | "failed" | "empty" | "unreadable";
  /** Nodes whose add or removal has not finished. */
  readonly failedNodes: string[];
  readonly manifestSets: string[];
}

export interface ListResult {
  readonly clusters: ListedCluster[];
}

export function list(context: Context, { cluster }: ListOptions): Promise<ListResult> {
  const warnOfDamage = (error: unknown): void => {
    if (error instanceof DamagedState) context.report({ step: error.message, state: "warning" });
  };
  return withWorkspace(context, async (workspace) => {
    const stacks = await workspace.stackNames();
    const states =
      cluster === undefined
        ? await readableStates(workspace, stacks.filter(isCluster), warnOfDamage)
        : new Map([[cluster, await existingCluster(workspace, cluster)]]);
    const clusters = [...states].map(([name, state]): ListedCluster => {
      const beforeUp = state?.nodes.length ? "failed" : "empty";
      return {
        ...summarize(name, state?.outputs),
        state: state ? (state.record ? "up" : beforeUp) : "unreadable",
        failedNodes: state?.unfinishedNodes ?? [],
        ...openWork(state),
        manifestSets: setsOf(name, stacks),
      };
    });
    return { clusters };
  });
}
