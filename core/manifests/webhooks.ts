// Which objects a set's own webhooks intercept, and what serves those webhooks.
import { fieldOf } from "../objects";
import {
  clusterWideAmong,
  definedKind,
  groupKind,
  groupOf,
  isCustom,
  type KubeObject,
  objectId,
  runsPods,
} from "./object";
import type { Manifest } from "./workload-set";

interface ClientConfig {
  readonly service?: { readonly name: string; readonly namespace: string };
}

interface Webhook {
  readonly clientConfig?: ClientConfig;
  readonly rules?: readonly { apiGroups?: string[]; resources?: string[] }[];
}

interface Interceptor {
  /** The object that registers it. */
  readonly id: string;
  readonly service: ClientConfig["service"];
  readonly intercepts: (object: KubeObject) => boolean;
}

const isClusterWide = clusterWideAmong([]);

/** Gives the ids of what must be done before an object, for the sake of the set's webhooks. */
export function webhookNeeds(manifests: readonly Manifest[]): (manifest: Manifest) => string[] {
  const interceptors = manifests
    .flatMap(interceptorsOf)
    .map((it) => ({ ...it, servers: serversOf(it.service, manifests) }));
  const homes = new Set(interceptors.flatMap(({ service }) => service?.namespace ?? []));
  // A webhook's server may need any of these, so they cannot wait for it.
  const isGroundwork = (object: KubeObject): boolean =>
    !isCustom(object) &&
    (isClusterWide(object) || homes.has(object.metadata.namespace || "default"));
  const groundwork = manifests.filter(({ object }) => isGroundwork(object) && !isWebhook(object));

  return ({ id, object }) =>
    interceptors.flatMap(({ intercepts, ...webhook }) => {
      if (webhook.id === id && isWebhook(object))
        return groundwork
          .filter((it) => !runsPods(it.object) && intercepts(it.object))
          .map((it) => it.id);
      return intercepts(object) && !isGroundwork(object) ? [webhook.id, ...webhook.servers] : [];
    });
}

export function isWebhook(object: KubeObject): boolean {
  return groupKind(object).endsWith("WebhookConfiguration.admissionregistration.k8s.io");
}

function interceptorsOf({ id, object }: Manifest): Interceptor[] {
  const converter = fieldOf<Webhook>(object, "spec", "conversion", "webhook");
  if (converter && definedKind(object)) {
    const intercepts = (it: KubeObject): boolean => groupKind(it) === definedKind(object);
    return [{ id, service: converter.clientConfig?.service, intercepts }];
  }
  const webhooks = isWebhook(object) && Array.isArray(object.webhooks) ? object.webhooks : [];
  return webhooks.map(({ clientConfig, rules = [] }: Webhook) => ({
    id,
    service: clientConfig?.service,
    intercepts: (it) => rules.some((rule) => ruleCovers(rule, it)),
  }));
}

function ruleCovers(
  { apiGroups = [], resources = [] }: NonNullable<Webhook["rules"]>[number],
  object: KubeObject,
): boolean {
  const covers = (group: string, stem: string): boolean =>
    apiGroups.some((it) => it === "*" || it === group) &&
    resources.some((it) => it.startsWith("*") || new RegExp(`^${stem}(s|es|ies)?$`).test(it));
  // A custom kind's plural can be anything.
  const stem = isCustom(object) ? ".*" : object.kind.toLowerCase().replace(/y$/, "");
  return covers(groupOf(object), stem) || (runsPods(object) && covers("", "pod"));
}

/** The Service, and the workloads whose pods it selects. */
function serversOf(service: Interceptor["service"], manifests: readonly Manifest[]): string[] {
  const id = service && objectId("Service", service.namespace, service.name);
  const { object } = manifests.find((it) => it.id === id) ?? {};
  if (!id || !object) return [];
  const selector = Object.entries(fieldOf<object>(object, "spec", "selector") ?? {});
  const serves = (it: KubeObject): boolean => {
    const pod = it.kind === "Pod" ? it : fieldOf(it, "spec", "template");
    return (
      runsPods(it) &&
      it.metadata.namespace === object.metadata.namespace &&
      selector.length > 0 &&
      selector.every(([key, value]) => fieldOf(pod, "metadata", "labels", key) === value)
    );
  };
  return [id, ...manifests.filter((it) => serves(it.object)).map((it) => it.id)];
}
