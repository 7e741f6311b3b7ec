import { loginOf, type PlannedNode } from "../spec/plan";
import type { Login } from "../ssh/connect";
import { firstHostKey } from "../ssh/first-contact";
import { JumpHosts } from "./jump";
import { throttled } from "./throttle";

/** The login of a host whose key no state has pinned: known_hosts or the first contact gives it. */
export async function firstLogin(node: PlannedNode, jumpHosts: JumpHosts): Promise<Login> {
  const { name, host = "", ssh } = node;
  const credentials = loginOf(ssh);
  const endpoint = { host, port: ssh.port, proxy: await jumpHosts.loginFor(node) };
  const contact = {
    ...endpoint,
    node: name,
    isNew: false,
    credentials,
    knownHosts: ssh.knownHosts,
  };
  const hostKey = ssh.hostKey ?? (await throttled(endpoint.proxy, () => firstHostKey(contact)));
  return { ...endpoint, ...credentials, hostKey };
}
