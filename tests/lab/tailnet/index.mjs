import { withLock } from "../lib/cache.mjs";
import { runOnHostOrThrow } from "../lib/hosts.mjs";
import { layoutOf } from "../lib/layout.mjs";
import { LOGIN_SERVER } from "../lib/network.mjs";
import { readState, writeState } from "../lib/state.mjs";
import { ensurePrograms } from "./programs.mjs";
import { callAsAdmin, startControlServer } from "./server.mjs";

const KEY_LIFETIME_MS = 60 * 60 * 1000;
const INSTALL = 'script=$(curl -fsSL https://tailscale.com/install.sh) && sh -c "$script"';

/** Starts an empty tailnet in a running lab, in place of any earlier one. It ends with the lab. */
export async function startTailnet(lab) {
  const layout = layoutOf(lab.name);
  const { debianPackage, control } = await ensurePrograms();
  await withLock(layout.lock, async () => {
    writeState(layout, { ...readState(layout), tailscalePackage: debianPackage });
    await startControlServer(layout, control);
  });

  const call = (...request) => callAsAdmin(layout, ...request);
  const devices = async () => (await call("GET", "/api/v1/node")).nodes;
  const ensureAdmin = async () =>
    (await call("GET", "/api/v1/user?name=admin")).users[0] ??
    (await call("POST", "/api/v1/user", { name: "admin" })).user;
  let admin;

  return {
    /** The URL of the control server and of Headscale's REST API. */
    loginServer: `https://${LOGIN_SERVER.name}`,
    apiKey: (await call("GET", "/admin/secrets")).apiKey,

    /** Resolves to a pre-auth key of the user `admin`, which lasts an hour. */
    async authKey({ reusable = false } = {}) {
      const user = await (admin ??= ensureAdmin());
      const expiration = new Date(Date.now() + KEY_LIFETIME_MS);
      const wanted = { user: user.id, reusable, expiration };
      return (await call("POST", "/api/v1/preauthkey", wanted)).preAuthKey.key;
    },
    devices,
    /** Every pre-auth key, in full, where Headscale's own list masks them. */
    keys: async () => (await call("GET", "/admin/secrets")).preAuthKeys,

    /** Replaces the approved routes of the device with this `givenName`. */
    async approve(deviceName, routes) {
      const device = (await devices()).find(({ givenName }) => givenName === deviceName);
      if (!device) throw new Error(`The tailnet has no device "${deviceName}".`);
      await call("POST", `/api/v1/node/${device.id}/approve_routes`, { routes });
    },
    /** Approves every route within these ranges, now and when one is advertised. */
    async autoApprove(cidrs) {
      await call("PUT", "/admin/auto-approvers", { routes: cidrs });
    },

    /** Installs Tailscale on a host or a cloud's instance, and does not log in. */
    install: (hostName) => runOnHostOrThrow(layout, { name: hostName }, INSTALL),
  };
}
