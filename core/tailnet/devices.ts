// A tailnet's devices, by Headscale's API or Tailscale's. The state keeps this file's compiled
// text, since `pulumi destroy` runs no program. So it imports nothing.

export interface ApiAccess {
  /** Headscale's URL; undefined for Tailscale's own service. */
  readonly loginServer?: string | undefined;
  readonly apiKey: string;
}

export interface Device {
  /** Its path in the API. */
  readonly path: string;
  readonly hostname: string;
  readonly nodeKey: string;
  readonly approvedRoutes: readonly string[];
  readonly expires: boolean;
}

interface Listing {
  nodes?: {
    id: string;
    name: string;
    nodeKey: string;
    approvedRoutes?: string[];
    expiry?: string;
  }[];
  devices?: {
    nodeId: string;
    hostname: string;
    nodeKey: string;
    enabledRoutes?: string[];
    keyExpiryDisabled: boolean;
  }[];
}

export async function call<T>(
  { loginServer, apiKey }: ApiAccess,
  method: string,
  path: string,
  body?: object,
): Promise<T> {
  const base = loginServer ? `${loginServer}/api/v1` : "https://api.tailscale.com/api/v2";
  const response = await fetch(`${base}/${path}`, {
    method,
    headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  }).catch((error: Error) => {
    throw new Error(`${base} does not answer: ${((error.cause as Error) ?? error).message}`);
  });
  const text = await response.text();
  if (response.status === 401) throw new Error(`${base} refuses the API key`);
  if (!response.ok)
    throw new Error(`${base}/${path} answers ${response.status} ${text.slice(0, 200)}`);
  return JSON.parse(text || "{}") as T;
}

export async function listDevices(access: ApiAccess): Promise<Device[]> {
  const path = access.loginServer ? "node" : "tailnet/-/devices?fields=all";
  const { nodes = [], devices = [] } = await call<Listing>(access, "GET", path);
  return [
    ...nodes.map(({ id, name, nodeKey, approvedRoutes, expiry }) => ({
      path: `node/${id}`,
      hostname: name,
      nodeKey,
      approvedRoutes: approvedRoutes ?? [],
      // Older releases write "never" as the year 1.
      expires: Date.parse(expiry ?? "") > 0,
    })),
    ...devices.map(({ nodeId, hostname, nodeKey, enabledRoutes, keyExpiryDisabled }) => ({
      path: `device/${nodeId}`,
      hostname,
      nodeKey,
      approvedRoutes: enabledRoutes ?? [],
      expires: !keyExpiryDisabled,
    })),
  ];
}

/** @param keep the node key of one that stays */
export async function deleteDevices(
  access: ApiAccess,
  hostname: string,
  keep?: string,
): Promise<void> {
  for (const device of await listDevices(access)) {
    if (device.hostname === hostname && device.nodeKey !== keep)
      await call(access, "DELETE", device.path);
  }
}

/** The environment's key, unless it is another server's. */
export function headscaleKeyIn(
  env: NodeJS.ProcessEnv,
  loginServer: string | undefined,
): string | undefined {
  const bare = (url: string): string => url.trim().replace(/^https:\/\/|\/+$/g, "");
  const isForIt = loginServer && bare(env.HEADSCALE_BASE_URL || loginServer) === bare(loginServer);
  return (isForIt && env.HEADSCALE_API_KEY?.trim()) || undefined;
}

/** What the deletion of a node's resource runs. The stored key may have expired since. */
export async function retireDevice(access: ApiAccess, hostname: string): Promise<void> {
  const apiKey = headscaleKeyIn(process.env, access.loginServer);
  try {
    await deleteDevices(access, hostname).catch((error: Error) =>
      apiKey ? deleteDevices({ ...access, apiKey }, hostname) : Promise.reject(error),
    );
  } catch (error) {
    console.error(
      `The tailnet's device ${hostname} was not deleted: ${(error as Error).message}. Give a working key, or leave the device there with k3span's --force.`,
    );
    process.exitCode = 1;
  }
}
