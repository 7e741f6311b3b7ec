// Before a whole set is removed: its own data goes, and nobody else's.
import type { KubeApi } from "../../../core/kube/api";
import { bystandersOf } from "../../../core/kube/bystanders";
import { hasConsent, refuseDataLoss } from "../../../core/kube/data-loss";
import { giveTo } from "../../../core/kube/handover";
import { uninstalledWith } from "../../../core/kube/helm-records";
import { isReleaseId } from "../../../core/manifests/releases";
import type { Context } from "../../context";
import type { Workspace } from "../../engine/workspace";
import { type LiveSet, settleRemoved, type RemovedFromSet } from "./removed-from-set";

export interface RemovalOptions {
  readonly dryRun: boolean;
  readonly allowDataLoss?: boolean | readonly string[] | undefined;
}

/** Has the state keep what others need, and gives what is left to delete. */
export function prepareRemoval(
  { report }: Context,
  workspace: Workspace,
  set: LiveSet,
  { dryRun, allowDataLoss }: RemovalOptions,
): Promise<RemovedFromSet[]> {
  const warn = (step: string): void => report({ step, state: "warning" });

  async function review(api: KubeApi, removed: RemovedFromSet[]): Promise<RemovedFromSet[]> {
    const leaving = removed.filter(({ isKept }) => !isKept);
    const releases = leaving.map(({ id }) => id).filter(isReleaseId);
    const ofReleases = (await Promise.all(releases.map((id) => uninstalledWith(api, id)))).flat();
    const objects = [...leaving.flatMap(({ live }) => live ?? []), ...ofReleases];
    const removal = { objects, releases };

    // Helm cannot be told to leave one object of a release.
    const byHelm = await Promise.all(ofReleases.map((live) => bystandersOf(api, live, removal)));
    refuseDataLoss(byHelm.flat(), { allowDataLoss });
    const lost = byHelm.flat();
    const reviewed = removed.map(async (object) => {
      const { id, live, isKept } = object;
      if (isKept || !live) return object;
      const bystanders = await bystandersOf(api, live, removal);
      const spared = bystanders
        .map(({ path }) => path)
        .filter((it) => !hasConsent(allowDataLoss, it));
      if (spared.length === 0) {
        lost.push(...bystanders);
        return object;
      }
      warn(`${id} stays, since it holds what is not this set's: ${spared.join(", ")}.`);
      return { ...object, isKept: true, settle: () => giveTo(api, live, "") };
    });
    const result = await Promise.all(reviewed);
    for (const { path, message } of lost) warn(`${path} ${message}.`);
    return result;
  }

  return workspace.whenFree(set.stack, () =>
    settleRemoved(workspace, set, { staying: [], dryRun, review }),
  );
}
