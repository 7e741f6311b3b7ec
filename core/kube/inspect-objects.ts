// A look at the cluster before anything is applied: whose each object is, and what would go wrong.
import { problemsError } from "../errors";
import { bare, type KubeObject } from "../manifests/object";
import { secretsOf } from "../values/secrets";
import { isManifest, isRelease, type WorkloadSet } from "../manifests/workload-set";
import { Addons } from "./addons";
import type { KubeApi } from "./api";
import { checkSchemas } from "./check-schemas";
import { refuseDataLoss } from "./data-loss";
import { type RenderChart, type Upgrade, upgradeOf } from "./helm-upgrade";
import { type Inventory, readInventory } from "./inventory";
import { type RemovedObject, removedObjectsOf, refuseUnreadFiles } from "./removed-objects";
import { helmWorkloads } from "./readiness";
import { lossesOf } from "./removal";
import { judge, lookUp, type LiveObject, type Verdict } from "./live-object";

export interface Inspection {
  readonly liveObjects: ReadonlyMap<string, LiveObject>;
  /** Those of all Helm releases. */
  readonly helmWorkloads: readonly KubeObject[];
  readonly removed: readonly RemovedObject[];
  /** By the release's id. */
  readonly upgrades: ReadonlyMap<string, Upgrade>;
  /** That of the last update, and what it is to be after this one. */
  readonly inventory: { readonly last: Inventory; readonly next: Inventory };
  readonly addons: Addons;
  readonly warnings: readonly string[];
}

export interface InspectOptions {
  readonly owner: string;
  readonly isDryRun: boolean;
  /** The ids of the Helm releases of the last update. */
  readonly lastReleases?: readonly string[] | undefined;
  /** What k3s's `disable` is to list, where that is known. */
  readonly disabledAddons?: readonly string[] | undefined;
  /** Without it, the upgrades of releases are not looked at. */
  readonly renderChart?: RenderChart | undefined;
}

/** Throws if an object is invalid or would not last, or if data would be lost without consent. */
export async function inspectObjects(
  api: KubeApi,
  set: WorkloadSet,
  options: InspectOptions,
): Promise<Inspection> {
  const { owner, lastReleases = [] } = options;
  const addons = new Addons(api, options.disabledAddons);
  const [last, found] = await Promise.all([
    readInventory(api, owner),
    Promise.all(set.steps.filter(isManifest).map((it) => lookUp(api, addons, it, options))),
  ]);
  const staying = new Map(found.map(({ manifest, live }) => [manifest.id, live]));
  const removed = await removedObjectsOf(api, owner, last, staying);
  refuseUnreadFiles(set, removed);
  await checkSchemas(api, set, new Map(found.map((it) => [it.manifest.id, it])), addons);

  const verdicts = await Promise.all(found.map((it) => judge(api, addons, it, owner, last)));
  const refusals = verdicts.flatMap(({ refusal }) => refusal ?? []);
  if (refusals.length > 0) throw problemsError("refused", "The cluster cannot take this", refusals);

  const next = inventoryOf(set, verdicts, last, lastReleases);
  const upgrades = await upgradesOf(api, set, next, options);
  const { own, collateral } = await lossesOf(api, {
    pruned: removed.filter(({ isKept }) => !isKept).map(({ live }) => live),
    recreated: verdicts.flatMap(({ loss, live }) => (loss && live ? live : [])),
    upgrades,
    uninstalled: [...new Set([...lastReleases, ...Object.keys(last.releases)])].filter(
      (id) => !(id in next.releases),
    ),
  });
  refuseDataLoss([...own, ...verdicts.flatMap(({ loss }) => loss ?? []), ...collateral], set);
  return {
    liveObjects: new Map(verdicts.map((it) => [it.manifest.id, it])),
    helmWorkloads: set.steps.some(isRelease) ? await helmWorkloads(api) : [],
    removed,
    upgrades,
    inventory: { last, next },
    addons,
    warnings: [
      ...verdicts.flatMap(({ override }) => override ?? []),
      ...[...upgrades.values()].flatMap(({ warning }) => warning ?? []),
      // No plan lists these, so consent to all would pass over them unseen.
      ...collateral.map(({ path, message }) => `${path} ${message}.`),
    ],
  };
}

function inventoryOf(
  { steps }: WorkloadSet,
  verdicts: readonly Verdict[],
  last: Inventory,
  lastReleases: readonly string[],
): Inventory {
  const objects = verdicts.map(({ manifest: { id, object, group, file }, isOwned, override }) => {
    const origin = file === undefined ? null : { group, file };
    // Its fields look like k3s's own for as long as the change lasts.
    const mayOverride = !isOwned && (override !== undefined || last.objects[id]?.mayOverride);
    return [id, { object: bare(object), isOwned, origin, mayOverride }] as const;
  });
  const releases = steps.filter(isRelease).map(({ id, values }) => {
    // Helm's earlier revisions hold what was a secret then.
    const mayHaveHad = last.releases[id]?.hadSecrets ?? lastReleases.includes(id);
    return [id, { hadSecrets: mayHaveHad || secretsOf(values).length > 0 }] as const;
  });
  return { objects: Object.fromEntries(objects), releases: Object.fromEntries(releases) };
}

async function upgradesOf(
  api: KubeApi,
  { steps }: WorkloadSet,
  { releases }: Inventory,
  { renderChart }: InspectOptions,
): Promise<Map<string, Upgrade>> {
  if (!renderChart) return new Map();
  const upgrades = steps.filter(isRelease).map(async (release) => {
    const hidesValues = releases[release.id]?.hadSecrets ?? true;
    const upgrade = await upgradeOf(api, release, renderChart, hidesValues);
    return upgrade ? [[release.id, upgrade] as const] : [];
  });
  return new Map((await Promise.all(upgrades)).flat());
}
