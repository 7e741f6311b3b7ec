// What k3span does with an API key, in the place of a tailnet's admin.
import { type ApiAccess, call, type Device } from "./devices";

/** Long enough for a slow host to log in with it. */
const keySeconds = 600;

/** In Headscale, keys and devices belong to a user. */
const headscaleUser = "k3span";

/** A key that logs in one host, once. */
export async function createKey(access: ApiAccess, tags: readonly string[]): Promise<string> {
  const once = { reusable: false, ephemeral: false };
  if (!access.loginServer) {
    const { key } = await call<{ key: string }>(access, "POST", "tailnet/-/keys", {
      capabilities: { devices: { create: { ...once, preauthorized: true, tags } } },
      expirySeconds: keySeconds,
      description: "k3span",
    });
    return key;
  }
  const { preAuthKey } = await call<{ preAuthKey: { key: string } }>(access, "POST", "preauthkey", {
    ...once,
    user: await headscaleUserId(access),
    aclTags: tags,
    expiration: new Date(Date.now() + keySeconds * 1000).toISOString(),
  });
  return preAuthKey.key;
}

async function headscaleUserId(access: ApiAccess): Promise<string> {
  type User = { id: string };
  const find = async (): Promise<User | undefined> =>
    (await call<{ users: User[] }>(access, "GET", `user?name=${headscaleUser}`)).users[0];
  const create = async (): Promise<User> => {
    try {
      return (await call<{ user: User }>(access, "POST", "user", { name: headscaleUser })).user;
    } catch (error) {
      // Nodes join side by side, so another may just have made it.
      const made = await find();
      if (!made) throw error;
      return made;
    }
  };
  return ((await find()) ?? (await create())).id;
}

/** Both APIs take the whole list. */
export async function approveRoute(
  access: ApiAccess,
  device: Device,
  route: string,
): Promise<void> {
  if (device.approvedRoutes.includes(route)) return;
  const path = `${device.path}/${access.loginServer ? "approve_routes" : "routes"}`;
  await call(access, "POST", path, { routes: [...device.approvedRoutes, route] });
}

/** A node whose login ends would drop out of its cluster, with nobody at its site. */
export async function disableExpiry(access: ApiAccess, device: Device): Promise<void> {
  if (!device.expires) return;
  if (!access.loginServer)
    return call(access, "POST", `${device.path}/key`, { keyExpiryDisabled: true });
  // Headscale 0.29 reads the query and 0.30 the body. Without its own, each ends the login at once.
  await call(access, "POST", `${device.path}/expire?disableExpiry=true`, { disableExpiry: true });
}
