import { X509Certificate } from "node:crypto";
import { isIPv6 } from "node:net";
import { parse, stringify } from "yaml";

interface Kubeconfig {
  readonly clusters: [
    { name: string; cluster: { server: string; "certificate-authority-data": string } },
  ];
  readonly users: [{ user: { "client-certificate-data": string; "client-key-data": string } }];
}

export interface ApiCredentials {
  readonly server: string;
  readonly ca: Buffer;
  readonly cert: Buffer;
  readonly key: Buffer;
}

export function apiUrl(host: string, port: number): string {
  return `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** k3s's own file points at loopback and calls everything `default`. */
export function portableKubeconfig(fromHost: string, name: string, server: string): string {
  const { clusters, users } = parse(fromHost) as Kubeconfig;
  return kubeconfigText(name, { ...clusters[0].cluster, server }, users[0].user);
}

/** The same kubeconfig, for another way to its API. */
export function withServer(kubeconfig: string, server: string): string {
  return portableKubeconfig(kubeconfig, (parse(kubeconfig) as Kubeconfig).clusters[0].name, server);
}

/** For the admin's cluster, with nothing of the admin's credentials. */
export function tokenKubeconfig(
  admin: string,
  name: string,
  token: string,
  namespace: string | undefined,
): string {
  const { clusters } = parse(admin) as Kubeconfig;
  return kubeconfigText(name, clusters[0].cluster, { token }, namespace);
}

function kubeconfigText(name: string, cluster: object, user: object, namespace?: string): string {
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    "current-context": name,
  };
  return stringify(kubeconfig, { lineWidth: 0, version: "1.1" });
}

export function expiryWarning(kubeconfig: string, now: number = Date.now()): string | undefined {
  const { validTo } = new X509Certificate(apiCredentials(kubeconfig).cert);
  if (Date.parse(validTo) - now > 90 * 24 * 3600 * 1000) return undefined;
  return `The stored kubeconfig's certificate is valid until ${validTo}. Renew it with "k3span rotate-certs".`;
}

export function apiCredentials(kubeconfig: string): ApiCredentials {
  const { clusters, users } = parse(kubeconfig) as Kubeconfig;
  const [{ cluster }] = clusters;
  const [{ user }] = users;
  return {
    server: cluster.server,
    ca: Buffer.from(cluster["certificate-authority-data"], "base64"),
    cert: Buffer.from(user["client-certificate-data"], "base64"),
    key: Buffer.from(user["client-key-data"], "base64"),
  };
}
