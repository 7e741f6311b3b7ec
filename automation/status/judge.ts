// Compares what a node should be with what its host and Kubernetes say.
import type { KubeNode } from "../../core/host/query";
import { drainedKey, maintenanceKey } from "../../core/lifecycle/roster-entry";
import type { NodeSpec } from "../../core/spec/schema";
import type { Observation } from "./observe";

export type NodeState =
  "ready" | "not-ready" | "stopped" | "off" | "vanished" | "failed" | "maintenance" | "unknown";

/** Something that is not as it should be. Callers may rely on the codes. */
export interface Finding {
  readonly node?: string | undefined;
  readonly code:
    | "unreachable"
    | "vanished"
    | "off"
    | "failed"
    | "interrupted"
    | "unfinished"
    | "behind"
    | "stopped"
    | "not-ready"
    | "cordoned"
    | "version"
    | "config-edited"
    | "marks"
    | "certificates"
    | "etcd"
    | "vip"
    | "stray"
    | "object-missing"
    | "object-not-ready";
  readonly message: string;
}

export interface Evidence {
  readonly name: string;
  readonly wanted: Pick<NodeSpec, "labels" | "taints">;
  readonly release: string;
  /** The goal of an unfinished upgrade. Until that is done, either release is right. */
  readonly upgradingTo?: string | undefined;
  /** The release that it had when the last update passed it over. */
  readonly behind?: string | undefined;
  readonly host: Observation;
  /** All of the cluster's Nodes; undefined when no server answered. */
  readonly kubeNodes: readonly KubeNode[] | undefined;
}

/** k3s renews a certificate when it starts this close to the end. */
const renewalDays = 90;

/** What is to be expected of a node in maintenance. */
const outOfService: readonly Finding["code"][] = [
  "cordoned",
  "not-ready",
  "unreachable",
  "off",
  "stopped",
  "etcd",
];

export interface Verdict {
  readonly state: NodeState;
  readonly kubeletVersion: string | undefined;
  readonly findings: Finding[];
}

export function judge(evidence: Evidence): Verdict {
  const { name, kubeNodes } = evidence;
  const live = kubeNodes?.find(({ metadata }) => metadata.name === name);
  const kubeletVersion = live?.status.nodeInfo?.kubeletVersion;
  const findings = [
    ...hostFindings(evidence),
    ...releaseFindings(evidence, kubeletVersion),
    ...kubernetesFindings(evidence, live),
  ];
  const { annotations = {} } = live?.metadata ?? {};
  if (live?.spec.unschedulable && maintenanceKey in annotations && !(drainedKey in annotations)) {
    const others = findings.filter(({ code }) => !outOfService.includes(code));
    return {
      state: "maintenance",
      kubeletVersion,
      findings: others.map((it) => ({ node: name, ...it })),
    };
  }
  const has = (code: Finding["code"]): boolean => findings.some((it) => it.code === code);
  const state = (["vanished", "off", "stopped"] as const).find(has);
  const isUnknown = !kubeNodes || has("unreachable");
  return {
    state: state ?? (isUnknown ? "unknown" : has("not-ready") ? "not-ready" : "ready"),
    kubeletVersion,
    findings: findings.map((finding) => ({ node: name, ...finding })),
  };
}

/** Exactly one server should have the API's virtual address. */
export function vipFindings(vip: string, hosts: ReadonlyMap<string, Observation>): Finding[] {
  const holders = [...hosts.keys()].filter((node) => hosts.get(node)?.holdsVip);
  if (holders.length === 1) return [];
  const message =
    holders.length === 0
      ? `No server that answers holds apiVip ${vip}. See the service keepalived-k3span there.`
      : `${holders.join(" and ")} each hold apiVip ${vip}. Let multicast and IP protocol 112 pass between the servers.`;
  return [{ code: "vip", message }];
}

function* hostFindings({ name, host }: Evidence): Generator<Finding, void, void> {
  const readd = `Run "k3span repair ${name}".`;
  if (host.vanished) {
    return yield { code: "vanished", message: `its cloud no longer has the machine. ${readd}` };
  }
  if (host.off) return yield { code: "off", message: `its machine is off. ${readd}` };
  if (host.unreachable) {
    return yield { code: "unreachable", message: host.unreachable.replace(`node ${name}: `, "") };
  }
  if (!host.service) {
    return yield { code: "vanished", message: `k3s is gone from the host. ${readd}` };
  }
  if (host.service !== "active") {
    yield { code: "stopped", message: `k3s is ${host.service}. See "k3span logs ${name}".` };
  }
  if (host.configEdited) {
    yield {
      code: "config-edited",
      message:
        "config.yaml was edited on the host. Move the edit to the node's config, or the next change overwrites it.",
    };
  }
  const expiry = host.certificatesExpire;
  if (expiry && expiry.getTime() - Date.now() < renewalDays * 86_400_000) {
    yield {
      code: "certificates",
      message: `a certificate ends on ${expiry.toISOString().slice(0, 10)}. Run "k3span rotate-certs".`,
    };
  }
  if (host.etcdHealthy === false) {
    yield { code: "etcd", message: "its etcd is not healthy. Check that most servers run." };
  }
}

function* releaseFindings(
  { host, release, upgradingTo, behind }: Evidence,
  kubeletVersion: string | undefined,
): Generator<Finding, void, void> {
  if (behind !== undefined) {
    const when = host.unreachable ? " when it is back" : "";
    return yield {
      code: "behind",
      message: `behind, with k3s ${host.version ?? behind}: an update passed it over. Run "k3span up"${when}.`,
    };
  }
  if (!host.service) return;
  // An upgrade to a channel names no release until a node has it.
  const isExpected = (version: string | undefined): boolean =>
    version === release || (upgradingTo !== undefined && version?.startsWith(upgradingTo) === true);
  if (!isExpected(host.version)) {
    yield { code: "version", message: `k3s ${host.version} is installed, not ${release}.` };
  } else if (kubeletVersion && !isExpected(kubeletVersion)) {
    yield { code: "version", message: `its kubelet runs ${kubeletVersion}, not ${release}.` };
  }
}

function* kubernetesFindings(
  { name, wanted, kubeNodes }: Evidence,
  live: KubeNode | undefined,
): Generator<Finding, void, void> {
  if (!kubeNodes) return;
  if (!live) return yield { code: "not-ready", message: "Kubernetes has no such Node." };
  const condition = (type: string): { status: string; message?: string } | undefined =>
    live.status.conditions?.find((it) => it.type === type);
  const ready = condition("Ready");
  if (ready?.status !== "True") {
    yield { code: "not-ready", message: `not Ready: ${ready?.message ?? "it has not reported"}` };
  }
  const voter = condition("EtcdIsVoter");
  if (voter && voter.status !== "True") {
    yield {
      code: "etcd",
      message: `it has no vote in etcd: ${voter.message ?? "no reason given"}`,
    };
  }
  if (live.spec.unschedulable) {
    yield {
      code: "cordoned",
      message: `cordoned. Finish removing it, or run "k3span uncordon ${name}".`,
    };
  }
  const taints = live.spec.taints?.map(
    ({ key, value = "", effect }) => `${key}=${value}:${effect}`,
  );
  const missing = [
    ...Object.entries(wanted.labels ?? {})
      .filter(([key, value]) => live.metadata.labels?.[key] !== value)
      .map(([key, value]) => `label ${key}=${value}`),
    ...(wanted.taints ?? [])
      .filter((taint) => !taints?.includes(taint.includes("=") ? taint : taint.replace(":", "=:")))
      .map((taint) => `taint ${taint}`),
  ];
  if (missing.length > 0) {
    yield { code: "marks", message: `its Node lacks the ${missing.join(", ")}.` };
  }
}
