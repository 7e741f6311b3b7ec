// Which tailnet a cluster is in, and with which key: from its spec, the environment and its record.
import { K3spanError } from "../errors";
import { digest } from "../objects";
import { parse } from "../spec/parse";
import type { Spec } from "../spec/schema";
import { serverUrl, type TailnetSpec } from "../spec/tailnet-schema";
import type { ClusterMemory } from "../state/cluster-state";
import { type ApiAccess, headscaleKeyIn } from "./devices";

/** Undefined stands for Tailscale's own service. */
export function loginServerOf(url: string | undefined): string | undefined {
  return !url || /^https:\/\/(login|controlplane)\.tailscale\.com\/*$/.test(url)
    ? undefined
    : url.replace(/\/+$/, "");
}

/** What the environment gave is remembered, so that the next caller need not have it. */
export function tailnetOf(
  { reach, tailnet = {}, nodes = {} }: Spec,
  memory: ClusterMemory | undefined,
  env: NodeJS.ProcessEnv,
): TailnetSpec | undefined {
  if (reach !== "tailnet") return undefined;
  const inEnv = (): string | undefined =>
    parse(serverUrl.optional(), env.HEADSCALE_BASE_URL || undefined, "HEADSCALE_BASE_URL");
  // Such a key is Tailscale's own, and must not go to a Headscale server that the environment names.
  const isTailscales = (tailnet.apiKey ?? tailnet.authKey)?.startsWith("tskey-");
  const loginServer = memory
    ? memory.tailnet?.loginServer
    : loginServerOf(tailnet.loginServer ?? (isTailscales ? undefined : inEnv()));
  const apiKey = tailnet.authKey
    ? undefined
    : (tailnet.apiKey ?? headscaleKeyIn(env, loginServer) ?? memory?.tailnet?.apiKey);

  // A host of the user's may be logged in already.
  const newMachine = Object.keys(nodes).find(
    (name) => nodes[name]?.cloud !== "edge" && !memory?.nodes[name],
  );
  if (newMachine && !apiKey && !tailnet.authKey) throw missingKeyError(newMachine);
  return { ...tailnet, loginServer, apiKey };
}

export function missingKeyError(node: string): K3spanError {
  return new K3spanError(
    "invalid-input",
    `node ${node}: needs a key to join the tailnet. Set tailnet.apiKey or tailnet.authKey as a secret, or HEADSCALE_BASE_URL and HEADSCALE_API_KEY.`,
  );
}

export function apiAccessTo({ loginServer, apiKey }: TailnetSpec): ApiAccess | undefined {
  return apiKey ? { loginServer, apiKey } : undefined;
}

/** No other cluster's node has it, so a device of this name is one that k3span logged in. */
export function deviceName(node: string, clusterId: string): string {
  const readable = node.replaceAll(".", "-").slice(0, 54);
  return `${readable}-${digest(`${clusterId} ${node}`).slice(0, 8)}`;
}
