// Tells what controllers hold in clouds. The state keeps this file's compiled text, since
// `pulumi destroy` runs no program. So it imports nothing but Node's own modules.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { json } from "node:stream/consumers";

/** The fields of a Service, a Node or a PersistentVolume that are read here. */
export interface Holder {
  readonly metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
  readonly spec?: { csi?: { driver: string; volumeHandle: string } };
  readonly status?: {
    addresses?: { address: string }[];
    loadBalancer?: { ingress?: { ip?: string }[] };
  };
}

/** k3s's ServiceLB only uses the nodes' addresses. */
export function withOwnBalancer<T extends Holder>(
  services: readonly T[],
  nodes: readonly Holder[],
): T[] {
  const ofNodes = new Set(
    nodes.flatMap(({ status }) => status?.addresses ?? []).map(({ address }) => address),
  );
  return services.filter(({ status }) =>
    status?.loadBalancer?.ingress?.some(({ ip = "" }) => !ofNodes.has(ip)),
  );
}

export function isOnCloud({ spec }: Holder): boolean {
  return /^(?:e[bf]s\.csi\.aws\.com|csi\.hetzner\.cloud|\w+\.csi\.openstack\.org)$/.test(
    spec?.csi?.driver ?? "",
  );
}

/** Set by `k3span destroy`, which has seen to all this itself. */
export const handledVariable = "K3SPAN_DESTROYING";
const namedKey = "k3span.io/named-leftovers";

/** The API's URL, and the admin's credentials in PEM. */
type Access = Readonly<Record<"server" | "ca" | "cert" | "key", string>>;

/** Fails once for each list of leftovers, as Pulumi shows nothing else that a deletion says. */
export async function guardDestroy(access: Access): Promise<void> {
  if (process.env[handledVariable]) return;
  try {
    const leftovers = (await leftoversIn(access)).join("\n");
    const marker = "namespaces/kube-system";
    const { metadata } = await call<Holder>(access, marker);
    if (!leftovers || metadata.annotations?.[namedKey] === leftovers) return;
    await call(access, marker, { metadata: { annotations: { [namedKey]: leftovers } } });
    console.error(
      `The cluster's controllers hold these in a cloud, where they would stay and be billed:\n${leftovers}\n` +
        'Delete their objects first, or use "k3span destroy", which releases the balancers. To leave them, run this again.',
    );
    process.exitCode = 1;
  } catch (error) {
    // An open tunnel accepts, even when no server does.
    const isClosedTunnel = String(error).includes("ECONNREFUSED 127.0.0.1:");
    if (isClosedTunnel) {
      console.error(
        'The API is reached through SSH. Run "k3span destroy", or "k3span tunnel -- pulumi destroy".',
      );
      return void (process.exitCode = 1);
    }
    // A cluster that no longer answers must still go.
    console.error(
      `Balancers and volumes of controllers may stay in their clouds: ${String(error)}`,
    );
  }
}

async function leftoversIn(access: Access): Promise<string[]> {
  const list = async (kind: string): Promise<Holder[]> =>
    (await call<{ items: Holder[] }>(access, kind)).items;
  const services = withOwnBalancer(await list("services"), await list("nodes"));
  const volumes = (await list("persistentvolumes")).filter(isOnCloud);
  return [
    ...services.map(({ metadata: it }) => `  the balancer of Service/${it.namespace}/${it.name}`),
    ...volumes.map(
      ({ metadata, spec }) => `  ${spec?.csi?.volumeHandle} of PersistentVolume/${metadata.name}`,
    ),
  ];
}

async function call<T>({ server, ...tls }: Access, path: string, patch?: object): Promise<T> {
  const asked = request(`${server}/api/v1/${path}`, {
    ...tls,
    method: patch ? "PATCH" : "GET",
    headers: { "content-type": "application/merge-patch+json" },
    signal: AbortSignal.timeout(10_000),
  }).end(patch && JSON.stringify(patch));
  const [response] = (await once(asked, "response")) as [IncomingMessage];
  const answer = await json(response);
  if (response.statusCode !== 200) throw new Error(`${path}: status ${response.statusCode}`);
  return answer as T;
}
