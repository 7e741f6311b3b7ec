// All that an update deletes, and what that would lose.
import type { Problem } from "../errors";
import type { KubeObject } from "../manifests/object";
import type { KubeApi } from "./api";
import { idOf } from "./contents";
import { collateralOf, dataIn } from "./data-loss";
import { uninstalledWith } from "./helm-records";
import type { Upgrade } from "./helm-upgrade";

export interface Deletions {
  readonly pruned: readonly KubeObject[];
  /** Those that are deleted with all that they own, to be made anew. */
  readonly recreated: readonly KubeObject[];
  readonly upgrades: ReadonlyMap<string, Upgrade>;
  /** The ids of the releases that leave. */
  readonly uninstalled: readonly string[];
}

export interface Losses {
  /** The set's own objects with data. Those that are recreated are not among them. */
  readonly own: Problem[];
  readonly collateral: Problem[];
}

export async function lossesOf(api: KubeApi, deletions: Deletions): Promise<Losses> {
  const { pruned, recreated, upgrades, uninstalled } = deletions;
  const causes = [
    { objects: pruned, cause: "" },
    ...[...upgrades].map(([id, it]) => ({
      objects: it.dropped,
      cause: ` by the upgrade of ${id}`,
    })),
    ...(await Promise.all(
      uninstalled.map(async (id) => ({
        objects: await uninstalledWith(api, id),
        cause: ` by uninstalling ${id}`,
      })),
    )),
  ];
  const own = causes.flatMap(({ objects, cause }) =>
    objects.filter(dataIn).map((live) => ({
      path: idOf(live),
      message: `would be deleted${cause}, with ${dataIn(live)}`,
    })),
  );
  const objects = [...causes.flatMap((it) => it.objects), ...recreated];
  return { own, collateral: await collateralOf(api, { objects, releases: uninstalled }) };
}
