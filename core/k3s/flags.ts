// k3s's command line and environment, as the keys of its config.yaml.
import type { K3sConfig } from "./types";

const shortFlags: Readonly<Record<string, string>> = {
  c: "config",
  d: "data-dir",
  i: "node-ip",
  o: "write-kubeconfig",
  s: "server",
  t: "token",
};

/** The variables that stand for a flag. k3s gives every other one no meaning as a key. */
export const keyOfVariable: Readonly<Record<string, string>> = {
  K3S_AGENT_TOKEN: "agent-token",
  K3S_AGENT_TOKEN_FILE: "agent-token-file",
  K3S_CLUSTER_INIT: "cluster-init",
  K3S_CONFIG_FILE: "config",
  K3S_DATA_DIR: "data-dir",
  K3S_DATASTORE_CAFILE: "datastore-cafile",
  K3S_DATASTORE_CERTFILE: "datastore-certfile",
  K3S_DATASTORE_ENDPOINT: "datastore-endpoint",
  K3S_DATASTORE_KEYFILE: "datastore-keyfile",
  K3S_DEBUG: "debug",
  K3S_KUBECONFIG_GROUP: "write-kubeconfig-group",
  K3S_KUBECONFIG_MODE: "write-kubeconfig-mode",
  K3S_KUBECONFIG_OUTPUT: "write-kubeconfig",
  K3S_LB_SERVER_PORT: "lb-server-port",
  K3S_NODE_NAME: "node-name",
  K3S_RESOLV_CONF: "resolv-conf",
  K3S_SELINUX: "selinux",
  K3S_TOKEN: "token",
  K3S_TOKEN_FILE: "token-file",
  K3S_URL: "server",
};

/** Each time that one of these is given adds to its list. */
export function isRepeatableKey(key: string): boolean {
  return /-arg$|^(disable|tls-san|node-(label|taint|ip|external-ip|\w+-dns)|airgap-extra-registry)$/.test(
    key,
  );
}

/** @param words those after `server` or `agent` */
export function configOfFlags(words: readonly string[]): K3sConfig {
  const config: K3sConfig = {};
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, attached] = /^--?([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (!name) continue;
    const key = shortFlags[name] ?? name;
    // A component's flag may have dashes of its own.
    const takesNext = rest[0] !== undefined && (!rest[0].startsWith("-") || key.endsWith("-arg"));
    const value = typed(attached ?? (takesNext ? rest.shift() : undefined) ?? "true");
    config[key] = isRepeatableKey(key) ? [config[key] ?? [], value].flat() : value;
  }
  return config;
}

export function configOfVariables(env: Readonly<Record<string, string>>): K3sConfig {
  const given = Object.entries(keyOfVariable).filter(([name]) => env[name]);
  return Object.fromEntries(given.map(([name, key]) => [key, typed(env[name] ?? "")]));
}

function typed(text: string): string | boolean {
  return text === "true" || text === "false" ? text === "true" : text;
}
