// What upgrading a Helm release does to its objects, foreseen by rendering its chart.
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../errors";
import { bare, type KubeObject } from "../manifests/object";
import { changesBetween, type ReleaseChanges } from "../manifests/release-changes";
import { descriptionOf, valuesOf } from "../manifests/releases";
import { maskSecretsOf } from "../values/secrets";
import type { Release } from "../manifests/workload-set";
import type { KubeApi } from "./api";
import { idOf } from "./contents";
import { dataIn } from "./data-loss";
import {
  asInstalled,
  type HelmRecord,
  helmRecordOf,
  liveObjects,
  objectsInRecord,
  resourcePolicy,
} from "./helm-records";
import { isManagedBy } from "./ownership";

/**
 * A chart's documents with a release's values, as `helm template` gives them.
 * @param apiVersions what the chart is to find in its Capabilities, in the place of the cluster's own
 */
export type RenderChart = (
  release: Release,
  apiVersions?: readonly string[],
) => Promise<readonly unknown[]>;

export interface Upgrade {
  /** Absent when the chart could not be rendered. */
  readonly changes?: ReleaseChanges;
  readonly warning?: string;
  /** The live objects that Helm will delete. */
  readonly dropped: readonly KubeObject[];
  /** The other live objects with data. */
  readonly staying: readonly KubeObject[];
}

/** The field manager of the `keep` that k3span puts on data for the time of an upgrade. */
const keepManager = "k3span.keep";

/**
 * Undefined when the release is not installed, or is as it should be.
 * @param hidesValues whether a secret may be in any field of its objects
 */
export async function upgradeOf(
  api: KubeApi,
  release: Release,
  renderChart: RenderChart,
  hidesValues: boolean,
): Promise<Upgrade | undefined> {
  const record = await helmRecordOf(api, release.id, "deployed");
  if (!record || isCurrent(record, release)) return undefined;
  const before = await objectsInRecord(api, record);
  let documents: readonly unknown[];
  try {
    documents = await renderChart(release);
  } catch (error) {
    const warning = `The changes to the objects of ${release.id} cannot be shown, and those with data are kept whatever its chart says: ${maskSecretsOf(release.values, messageOf(error))}`;
    return { warning, dropped: [], staying: await liveObjects(api, before.filter(dataIn)) };
  }
  const after = (await asInstalled(api, documents, release.namespace)).filter(
    ({ metadata }) => !metadata.annotations?.["helm.sh/hook"],
  );
  const ids = new Set(after.map(idOf));
  const stays = (object: KubeObject): boolean => ids.has(idOf(object));
  const leaving = await liveObjects(
    api,
    before.filter((it) => !stays(it)),
  );
  const dropped = leaving.filter(
    (live) =>
      live.metadata.annotations?.[resourcePolicy] !== "keep" || isManagedBy(live, keepManager),
  );
  const byId = (objects: KubeObject[]): Map<string, KubeObject> =>
    new Map(objects.map((it) => [idOf(it), it]));
  return {
    changes: {
      release: release.id,
      ...changesBetween(byId(before), byId(after), hidesValues),
      deleted: dropped.map(idOf),
    },
    dropped,
    staying: await liveObjects(api, before.filter(stays).filter(dataIn)),
  };
}

function isCurrent(
  { info, chart: { metadata }, config = {} }: HelmRecord,
  release: Release,
): boolean {
  const isSameChart = release.chartDigest
    ? info.description === descriptionOf(release)
    : release.version === metadata.version && release.chart.split("/").pop() === metadata.name;
  return isSameChart && info.status === "deployed" && isDeepStrictEqual(config, valuesOf(release));
}

/**
 * A chart may render otherwise in the upgrade itself, where it can look into the cluster. So data
 * that was not foreseen to go is marked for Helm to keep.
 */
export async function protectData(api: KubeApi, { staying, dropped }: Upgrade): Promise<void> {
  const keep = (live: KubeObject): Promise<void> => {
    const { metadata, ...kind } = bare(live);
    const annotations = { [resourcePolicy]: "keep" };
    return api.apply({ ...kind, metadata: { ...metadata, annotations } }, keepManager);
  };
  const unmarked = staying.filter(({ metadata }) => !metadata.annotations?.[resourcePolicy]);
  // An update that failed has left its marks.
  await Promise.all([...unmarked.map(keep), unprotect(api, dropped)]);
}

/** Takes the marks off again, and gives the ids of the objects that only they have saved. */
export async function releaseData(
  api: KubeApi,
  id: string,
  { staying }: Upgrade,
): Promise<string[]> {
  if (staying.length === 0) return [];
  const marked = await unprotect(api, await liveObjects(api, staying));
  const record = await helmRecordOf(api, id, "deployed");
  const listed = (record ? await objectsInRecord(api, record) : []).map(idOf);
  return marked.map(idOf).filter((it) => !listed.includes(it));
}

async function unprotect(api: KubeApi, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const marked = objects.filter((live) => isManagedBy(live, keepManager));
  await Promise.all(marked.map((live) => api.apply(bare(live), keepManager)));
  return marked;
}
