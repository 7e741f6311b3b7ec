// What k3s itself puts into a cluster: kinds that come late, and objects that it applies at every start.
import { gunzipSync } from "node:zlib";
import { fieldOf, isJsonObject } from "../objects";
import { bare, groupOf, type Kind, type KubeObject, textsIn } from "../manifests/object";
import { releaseId } from "../manifests/releases";
import type { Manifest } from "../manifests/workload-set";
import type { KubeApi } from "./api";
import { installerOf } from "./ownership";
import { pollUntil } from "./poll";

/** By their names in k3s's `disable`: the ids of their objects, and k3s's own way to adjust them. */
const packaged: Readonly<Record<string, { ids: RegExp; remedy?: string }>> = {
  coredns: {
    ids: /^(?:[^/]+\/kube-system\/(?:coredns|kube-dns)|ClusterRole[^/]+\/system:coredns)$/,
    remedy: "Put additions to the Corefile into a ConfigMap coredns-custom in kube-system",
  },
  "local-storage": {
    ids: /^(?:StorageClass[^/]+\/local-path|(?:[^/]+\/kube-system|ClusterRole[^/]+)\/local-path-(?:config|provisioner.*))$/,
    remedy: "Add a StorageClass of another name, or set default-local-storage-path",
  },
  "metrics-server": {
    ids: /^(?:[^/]+\/kube-system\/metrics-server|APIService[^/]+\/v1beta1\.metrics\.k8s\.io|ClusterRole[^/]+\/system:(?:aggregated-metrics-reader|metrics-server))$/,
  },
  traefik: {
    ids: /^HelmChart\.helm\.cattle\.io\/kube-system\/traefik(?:-crd)?$/,
    remedy: "Give its chart values in a HelmChartConfig traefik in kube-system",
  },
};

export const packagedAddons: readonly string[] = Object.keys(packaged);

/** A batch of CRDs. One of its kinds tells whether it has arrived. */
interface LateKinds {
  readonly groups: readonly string[];
  readonly sample: Kind;
  readonly addon?: string;
}

const lateKinds: readonly LateKinds[] = [
  {
    groups: ["traefik.io", "hub.traefik.io", "gateway.networking.k8s.io"],
    sample: { apiVersion: "traefik.io/v1alpha1", kind: "Middleware" },
    addon: "traefik",
  },
  { groups: ["helm.cattle.io"], sample: { apiVersion: "helm.cattle.io/v1", kind: "HelmChart" } },
  { groups: ["k3s.cattle.io"], sample: { apiVersion: "k3s.cattle.io/v1", kind: "Addon" } },
];

/** What charts ask their Capabilities for, before they make a route. */
export const lateApiVersions: readonly string[] = [
  ...["", "/IngressRoute", "/Middleware"].map((kind) => `traefik.io/v1alpha1${kind}`),
  ...["", "/HTTPRoute"].map((kind) => `gateway.networking.k8s.io/v1${kind}`),
];

/** k3s applies or deletes its add-ons' objects within this many seconds of its start. */
const deployTime = 60;
/** The CRDs of one batch are stored within this many seconds of each other. */
const batchTime = 5;

/** A manifest's changes that k3s will undo. */
export interface Override {
  readonly message: string;
  /**
   * Whether it is only a cluster-wide name that the manifests' own copy of the add-on needs too,
   * as kube-prometheus does. k3s's copy then takes that job back, and the job is still done.
   */
  readonly isRival: boolean;
}

export class Addons {
  private disabled: Promise<readonly string[]> | undefined;

  /** @param disabled what `disable` is to list; the servers are asked if it is not known */
  constructor(
    private readonly api: KubeApi,
    disabled?: readonly string[],
  ) {
    this.disabled = disabled && Promise.resolve(disabled);
  }

  /** The API groups whose CRDs k3s has yet to bring. Traefik's come from a Job, on a Ready node. */
  async awaitedGroups(): Promise<string[]> {
    const awaited = lateKinds.map(async ({ groups, sample, addon }) =>
      (await this.api.resourceOf(sample)) || (await this.isDisabled(addon)) ? [] : groups,
    );
    return (await Promise.all(awaited)).flat();
  }

  /** Whether k3s is to bring a kind that the cluster did not serve a moment ago. */
  async brings(kind: Kind): Promise<boolean> {
    const batch = lateKinds.find(({ groups }) => groups.includes(groupOf(kind)));
    if (!batch || (await this.isDisabled(batch.addon))) return false;
    if (!(await this.api.resourceOf(batch.sample))) return true;
    return (await pollUntil(batchTime, () => unserved(this.api, kind))) === undefined;
  }

  /** The live object, once k3s has made it in a new cluster, or deleted it for `disable`. */
  async settled({ id, object }: Manifest, isDryRun: boolean): Promise<KubeObject | undefined> {
    let live = await this.api.get(object);
    const addon = packagedAddonOf(id);
    if (!addon || isDryRun) return live;
    const isDisabled = await this.isDisabled(addon);
    await pollUntil(deployTime, async () => {
      if (!live) this.api.forgetKinds(object);
      live = await this.api.get(object);
      const isDue = isDisabled ? live && addonOf(live) : !live && (await this.isNewCluster());
      return isDue ? addon : undefined;
    });
    return live;
  }

  async override({ object }: Manifest, live: KubeObject): Promise<Override | undefined> {
    const addon = addonOf(live);
    if (!addon || (await this.isDisabled(addon))) return undefined;
    const { apiVersion, status, ...wanted } = object;
    const fields = overriddenFields(wanted, asPackaged(live), live, []);
    if (fields.length === 0) return undefined;
    const isRival = /^(?:ClusterRole|APIService)/.test(object.kind) && addon in packaged;
    const remedy = isRival ? undefined : packaged[addon]?.remedy;
    const advice =
      addon in packaged
        ? `${remedy ? `${remedy}. ` : ""}To run your own in its place, list ${addon} under disable in the servers' k3s config`
        : "Change it in its file, in server/manifests on the servers";
    return {
      isRival,
      message: `belongs to k3s's add-on ${addon}, and k3s puts back ${fields.join(", ")} whenever a server starts. ${advice}`,
    };
  }

  private async isDisabled(addon: string | undefined): Promise<boolean> {
    return !!addon && (await (this.disabled ??= disabledOnServers(this.api))).includes(addon);
  }

  private async isNewCluster(): Promise<boolean> {
    const system = { apiVersion: "v1", kind: "Namespace", metadata: { name: "kube-system" } };
    const founded = (await this.api.get(system))?.metadata.creationTimestamp as string | undefined;
    return !founded || Date.now() - Date.parse(founded) < deployTime * 1000;
  }
}

export function isLateKind(kind: Kind): boolean {
  return lateKinds.some(({ groups }) => groups.includes(groupOf(kind)));
}

export function packagedAddonOf(id: string): string | undefined {
  return packagedAddons.find((name) => packaged[name]?.ids.test(id));
}

/** For `pollUntil`. */
export async function unserved(api: KubeApi, kind: Kind): Promise<string | undefined> {
  api.forgetKinds(kind);
  return (await api.resourceOf(kind)) ? undefined : `${kind.kind} in ${kind.apiVersion}`;
}

/** k3s notes its arguments on its Node, with those of its config file spelled out. */
async function disabledOnServers(api: KubeApi): Promise<string[]> {
  const servers = await api.list(
    { apiVersion: "v1", kind: "Node" },
    { brief: true, labelSelector: "node-role.kubernetes.io/control-plane" },
  );
  return servers.flatMap(({ metadata }) => {
    const words = JSON.parse(metadata.annotations?.["k3s.io/node-args"] ?? "[]") as string[];
    const lists = words.filter((_, at) => words[at - 1] === "--disable");
    return lists.flatMap((list) => list.split(",")).map((name) => name.trim());
  });
}

function addonOf(live: KubeObject): string | undefined {
  if (installerOf(live) === releaseId("traefik", "kube-system")) return "traefik";
  const note = (key: string): string | undefined =>
    live.metadata.annotations?.[`objectset.rio.cattle.io/${key}`];
  if (!note("owner-gvk")?.endsWith("Kind=Addon")) return undefined;
  // Each file is an add-on, and metrics-server is a folder of them.
  const ofMetrics =
    /^(?:metrics-(?:server|apiservice)|aggregated-metrics-reader$|auth-(?:delegator|reader)$|resource-reader$)/;
  return ofMetrics.test(note("owner-name") ?? "") ? "metrics-server" : note("owner-name");
}

/** k3s keeps what it applied in an annotation, with each text cut to this length. */
const notedLength = 64;

function asPackaged(live: KubeObject): unknown {
  const noted = live.metadata.annotations?.["objectset.rio.cattle.io/applied"];
  if (!noted) return live;
  return JSON.parse(
    noted.startsWith("{") ? noted : gunzipSync(Buffer.from(noted, "base64")).toString(),
  );
}

/** An add-on's object as k3s made it, if it is otherwise now, and k3s's note of it is whole. */
export function originalOf(live: KubeObject): KubeObject | undefined {
  const original = addonOf(live) ? (asPackaged(live) as KubeObject) : live;
  const { apiVersion, kind, metadata, status, ...body } = original;
  if (textsIn(body).some(mayBeCut)) return undefined;
  if (overriddenFields(live, body, live, []).length === 0) return undefined;
  return { ...bare(live), ...body };
}

function mayBeCut(noted: unknown): boolean {
  return typeof noted === "string" && Buffer.byteLength(noted) >= notedLength;
}

/** k3s patches an object as kubectl does, so what its own manifest does not name stays. */
function overriddenFields(wanted: unknown, own: unknown, live: unknown, path: string[]): string[] {
  if (own == null || wanted == null) return [];
  if (isJsonObject(wanted)) {
    return Object.entries(wanted).flatMap(([key, value]) =>
      overriddenFields(value, fieldOf(own, key), fieldOf(live, key), [...path, key]),
    );
  }
  if (Array.isArray(wanted)) {
    const isMergedByName = /^(?:containers|initContainers|volumes|env)$/.test(path.at(-1) ?? "");
    if (!isMergedByName && wanted.length !== fieldOf(own, "length")) return [path.join(".")];
    return wanted.flatMap((item, at) => {
      const name = fieldOf<string>(item, "name");
      const itemOf = (list: unknown): unknown =>
        isMergedByName && Array.isArray(list)
          ? list.find((it) => fieldOf(it, "name") === name)
          : fieldOf(list, at);
      return overriddenFields(item, itemOf(own), itemOf(live), [...path, String(at)]);
    });
  }
  return wanted === own || (mayBeCut(own) && wanted === live) ? [] : [path.join(".")];
}
