// Records and states as a finished update would leave them.
import { combinedSpec } from "../../../dist/core/state/ownership.js";
import { foundingSettings } from "../../../dist/core/lifecycle/transitions.js";

export const privateKey =
  "-----BEGIN OPENSSH PRIVATE KEY-----\nbm90IGEga2V5\n-----END OPENSSH PRIVATE KEY-----\n";

export const edge = (role, last, more) => ({
  role,
  cloud: "edge",
  host: `198.51.100.${last}`,
  ...more,
});

export function recordOf({ file = {}, added = {}, removed = [] }, more) {
  const spec = combinedSpec({ file, added });
  const nodes = Object.entries(spec.nodes).map(([name, { role, cloud, host, protect }]) => [
    name,
    {
      role,
      cloud,
      host,
      port: 22,
      privateAddress: host,
      publicAddress: host,
      ...(protect && { protect }),
    },
  ]);
  const memory = {
    clusterId: "1d",
    token: "the-token",
    version: { requested: "stable", release: "v1.34.3+k3s1" },
    etcd: false,
    founding: foundingSettings(spec),
    namePrefix: "farm",
    agentToken: "the-agent-token",
    shared: {},
    caHash: "cafe",
    jumpKeys: {},
    nodes: Object.fromEntries(nodes),
    ...more,
  };
  return { file, added, removed, memory };
}

export const urnOf = (types, name) =>
  `urn:pulumi:farm::k3span::k3span:index:Cluster$${types}::${name}`;

export const commandUrn = (node, part) =>
  urnOf("k3span:index:WorkerNode$command:remote:Command", `k3s-${node}/${part}`);

/** A secret as `pulumi stack export --show-secrets` gives it. */
export const secret = (value) => ({
  "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
  plaintext: JSON.stringify(value),
});
