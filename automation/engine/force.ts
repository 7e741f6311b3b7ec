// Finishing a removal when a host is gone for good.
import { hostCommandType, nodeOfUrn } from "../../core/state/names";
import { lostBackend } from "./failures";
import { commandInputs, uninstallByAnotherWay } from "./node-shell";
import type { StackState, StoredResource } from "./state";
import { UpdateFailure } from "./update-log";
import type { Workspace } from "./workspace";

export interface ForceOptions {
  /** Delete pods that a drain cannot evict, and give up on hosts that cannot be cleaned. @default false */
  readonly force?: boolean | undefined;
}

export interface DataLossOptions {
  /** The claims, by id, whose local volumes may go with their node; or true for all. @default none */
  readonly allowDataLoss?: boolean | readonly string[] | undefined;
}

/** A host that may still have k3s on it. */
export interface NotCleaned {
  readonly node: string;
  readonly host: string;
}

/** Tries again without each Command whose deletion fails, if that can be done by another way or `force` gives it up. */
export async function retryWithoutDeadHosts<T>(
  workspace: Workspace,
  cluster: string,
  state: StackState | undefined,
  force: boolean | undefined,
  attempt: (isRetry: boolean) => Promise<T>,
): Promise<{ result: T; notCleaned: NotCleaned[] }> {
  const { context } = workspace;
  const notCleaned: NotCleaned[] = [];

  async function mayForget(known: StackState, resource: StoredResource): Promise<boolean> {
    const { urn, type } = resource;
    const node = nodeOfUrn(urn) ?? "master";
    if (force && urn.endsWith("/tailnet")) {
      const step = "its device stays in the tailnet, whose API could not delete it.";
      context.report({ node, step, state: "warning" });
      return true;
    }
    // A cloud's resource is never given up on: it would go on costing money.
    if (type !== hostCommandType) return false;
    if (urn.endsWith("/host") && (await uninstallByAnotherWay(context, known, node))) return true;
    if (force) notCleaned.push({ node, host: commandInputs(resource).connection.host });
    return force === true;
  }

  for (let isRetry = false; ; isRetry = true) {
    try {
      return { result: await attempt(isRetry), notCleaned };
    } catch (error) {
      const unsaved = lostBackend(error);
      if (unsaved) throw unsaved;
      if (!state || !(error instanceof UpdateFailure)) throw error;
      let hasForgotten = false;
      for (const resource of state.resources.filter(({ urn }) => error.undeleted.includes(urn))) {
        if (!(await mayForget(state, resource))) continue;
        await workspace.forget(cluster, resource.urn);
        hasForgotten = true;
      }
      if (!hasForgotten) throw error;
    }
  }
}
