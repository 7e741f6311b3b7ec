// Rules for `reach: tailnet` and `apiVip`.
import ipaddr from "ipaddr.js";
import type { Problem } from "../errors";
import { clusterRanges, ipFamilies } from "../k3s/config";
import { baseKey } from "../k3s/keys";
import { closesApi } from "./firewall";
import { serverConfig } from "./plan";
import type { K3sConfig, Spec } from "./schema";
import { isManagedCloud } from "../clouds";

/** The tailnet carries the pods' traffic, and gives nodes their external addresses. */
const keysOfTailnet =
  /^(flannel-(backend|conf|iface|external-ip)|vpn-auth(-file)?|node-external-ip|advertise-address|disable-cloud-controller)$/;

export function tailnetProblems(spec: Spec): Problem[] {
  const { reach, tailnet, k3s, nodes = {} } = spec;
  if (reach !== "tailnet")
    return tailnet ? [{ path: "tailnet", message: "needs reach: tailnet" }] : [];

  const takenKeys = (config: K3sConfig | undefined, prefix: string): string[] =>
    Object.keys(config ?? {})
      .filter((key) => keysOfTailnet.test(baseKey(key)))
      .map((key) => `${prefix}.config.${key}`);
  const overruled = [
    ...takenKeys(k3s?.config, "k3s"),
    ...Object.entries(nodes).flatMap(([name, { config, publicAddress }]) => [
      ...takenKeys(config, `nodes.${name}`),
      ...(publicAddress ? [`nodes.${name}.publicAddress`] : []),
    ]),
  ];
  const problems = [
    tailnet?.apiKey &&
      tailnet.authKey && { path: "tailnet", message: "give apiKey or authKey, not both" },
    tailnet?.authKey &&
      tailnet.tags && {
        path: "tailnet.tags",
        message: "are for keys that k3span makes; an authKey gets its tags where it is made",
      },
    ipFamilies(serverConfig(spec)).includes(6) && {
      path: "k3s.config.cluster-cidr",
      message: "must be one IPv4 range with reach: tailnet",
    },
    spec.apiAccess === "direct" &&
      closesApi(spec) && {
        path: "apiAccess",
        message:
          "direct needs adminCidrs, since with reach: tailnet a cloud's firewall closes the API to the world",
      },
    ...overruled.map((path) => ({
      path,
      message: "does not go with reach: tailnet; leave it out",
    })),
  ];
  return problems.flatMap((problem) => problem || []);
}

export function vipProblems(spec: Spec): Problem[] {
  const { apiVip, apiEndpoint, apiLoadBalancer, nodes = {} } = spec;
  if (!apiVip) return [];
  const entries = Object.entries(nodes);
  const [onCloud, { cloud } = { cloud: "" }] =
    entries.find(([, it]) => it.role !== "worker" && isManagedCloud(it.cloud)) ?? [];
  const [holder] =
    entries.find(([, it]) => [it.host, it.privateAddress, it.publicAddress].includes(apiVip)) ?? [];
  const inRange = clusterRanges(serverConfig(spec)).find(
    ({ range }) =>
      ipaddr.IPv4.isValidCIDR(range) &&
      ipaddr.IPv4.parse(apiVip).match(ipaddr.IPv4.parseCIDR(range)),
  );
  const messages = [
    (apiEndpoint ?? apiLoadBalancer) &&
      `give this or ${apiEndpoint ? "apiEndpoint" : "apiLoadBalancer"}, not both`,
    onCloud &&
      `${onCloud} is on ${cloud}, whose networks carry no virtual address; use apiLoadBalancer`,
    holder && `${apiVip} is the address of node ${holder}; choose one that nothing has`,
    inRange &&
      `${apiVip} is inside ${inRange.key} ${inRange.range}; choose one of the servers' own network`,
  ];
  return messages.flatMap((message) => (message ? { path: "apiVip", message } : []));
}
