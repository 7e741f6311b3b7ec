// Finishing a removal when a host is gone for good.
import { hostCommandType, nodeOfUrn } from "../../core/state/names";
import { lostBackend } from "./failures";
import { commandInputs } from "./node-shell";
import type { StackState } from "./state";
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

/** With `force`, forgets each Command whose deletion fails, and tries again until none does. */
export async function retryWithoutDeadHosts<T>(
  workspace: Workspace,
  cluster: string,
  state: StackState | undefined,
  force: boolean | undefined,
  attempt: (isRetry: boolean) => Promise<T>,
): Promise<{ result: T; notCleaned: NotCleaned[] }> {
  const notCleaned: NotCleaned[] = [];
  for (let isRetry = false; ; isRetry = true) {
    try {
      return { result: await attempt(isRetry), notCleaned };
    } catch (error) {
      const unsaved = lostBackend(error);
      if (unsaved) throw unsaved;
      const failed = force && error instanceof UpdateFailure ? error.undeleted : [];
      // A cloud's resource is never given up on: it would go on costing money.
      const stuck = state?.resources.filter(
        ({ urn, type }) => type === hostCommandType && failed.includes(urn),
      );
      if (!stuck?.length) throw error;
      for (const resource of stuck) {
        await workspace.forget(cluster, resource.urn);
        notCleaned.push({
          node: nodeOfUrn(resource.urn) ?? "master",
          host: commandInputs(resource).connection.host,
        });
      }
    }
  }
}
