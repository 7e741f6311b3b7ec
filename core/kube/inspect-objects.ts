// A look at the cluster before anything is applied: whose each object is, and what would go wrong.
import { type Problem, problemsError } from "../errors";
import {
  bare,
  definedKind,
  groupKind,
  isCustom,
  type KubeObject,
  objectId,
} from "../manifests/object";
import { secretsOf } from "../values/secrets";
import { isManifest, isRelease, type Manifest, type WorkloadSet } from "../manifests/workload-set";
import { Addons } from "./addons";
import type { KubeApi } from "./api";
import { checkSchemas } from "./check-schemas";
import { refuseDataLoss } from "./data-loss";
import { type ReleaseStanding, standingOf } from "./helm-recovery";
import { type RenderChart, type Upgrade, upgradeOf } from "./helm-upgrade";
import { type Inventory, readInventory } from "./inventory";
import { type RemovedObject, removedObjectsOf, refuseUnreadFiles } from "./removed-objects";
import { helmWorkloads } from "./readiness";
import { lossesOf } from "./removal";
import {
  type Found,
  judge,
  type Judging,
  lookUp,
  type LiveObject,
  type Verdict,
} from "./live-object";

export interface Inspection {
  readonly liveObjects: ReadonlyMap<string, LiveObject>;
  /** Those of all Helm releases. */
  readonly helmWorkloads: readonly KubeObject[];
  readonly removed: readonly RemovedObject[];
  /** By the release's id. */
  readonly upgrades: ReadonlyMap<string, Upgrade>;
  readonly standings: ReadonlyMap<string, ReleaseStanding>;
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
  /** False where other resources of the same program may make what the set needs. */
  readonly makesAllItNeeds?: boolean | undefined;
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

  const judging = { api, addons, owner, last, hasUnsettledSchema: unsettledSchemas(set, found) };
  const verdicts = await Promise.all(found.map((it) => judge(it, judging)));
  const refusals = [
    ...verdicts.flatMap(({ refusal }) => refusal ?? []),
    ...(options.makesAllItNeeds ? await withoutNamespace(api, set, found) : []),
  ];
  if (refusals.length > 0) throw problemsError("refused", "The cluster cannot take this", refusals);

  const standings = new Map(
    await Promise.all(
      set.steps
        .filter(isRelease)
        .map(async ({ id }) => [id, await standingOf(api, id, last, lastReleases)] as const),
    ),
  );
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
    standings,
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

/** Any release may bring a custom kind, or change it. */
function unsettledSchemas(
  { steps }: WorkloadSet,
  found: readonly Found[],
): Judging["hasUnsettledSchema"] {
  const changing = new Set(
    found.filter(({ differs }) => differs).map(({ manifest }) => definedKind(manifest.object)),
  );
  const hasReleases = steps.some(isRelease);
  return ({ object }) => isCustom(object) && (hasReleases || changing.has(groupKind(object)));
}

/** A release or an operator's resource may make a Namespace, so with those nothing is sure. */
async function withoutNamespace(
  api: KubeApi,
  { steps }: WorkloadSet,
  found: readonly Found[],
): Promise<Problem[]> {
  if (steps.some((step) => !isManifest(step) || isCustom(step.object))) return [];
  const listed = new Set(steps.map(({ id }) => id));
  const firstIn = new Map<string, Manifest>();
  for (const { manifest, live } of found.toReversed()) {
    const { namespace } = manifest.object.metadata;
    if (live || !namespace || !manifest.validate || /^(default$|kube-)/.test(namespace)) continue;
    if (
      !listed.has(objectId("Namespace", undefined, namespace)) &&
      (await api.resourceOf(manifest.object))?.namespaced
    )
      firstIn.set(namespace, manifest);
  }
  const problems = [...firstIn].map(async ([name, { id, source }]) => {
    if (await api.get({ apiVersion: "v1", kind: "Namespace", metadata: { name } })) return [];
    return {
      path: source,
      message: `${id} needs the Namespace ${name}. Add it to the manifests, or set createNamespace`,
    };
  });
  return (await Promise.all(problems)).flat();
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
