// What a member would be like before it exists: as one was seen, else as the pool's keys or its cloud say.
import { architectureOf } from "../clouds/aws-images";
import { cloudLabels, type Topology } from "../clouds/labels";
import { withDefaults } from "../clouds/libvirt/settings";
import type { MachineSize, MachineType } from "../clouds/machine-size";
import { configText, layerConfigs } from "../k3s/config";
import type { Labels } from "../kube/selectors";
import { filterEntries, shortDigest, withoutUndefined } from "../objects";
import { isCloudNode, plannedNodes } from "../spec/plan";
import type { Pool } from "../spec/pools";
import type { Spec } from "../spec/schema";
import type { Taint } from "./api-objects";
import type { Memory, Template } from "./memory";
import { hostnameLabel } from "./pod";
import { type Resources, resourcesOf } from "./resources";
import { anyValue } from "./room";
import type { Node, NodeShape } from "./snapshot";

/** What the spec alone tells of a pool's members. */
export interface Blueprint {
  /** Undefined for a pool of hosts. */
  readonly machine: MachineType | undefined;
  /** Changes with the keys that decide what a member is like. */
  readonly digest: string;
  /** Those that k3s and the cloud are expected to give. */
  readonly usualLabels: Labels;
  /** Those that the spec gives. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** It lacks `cpu` and `memory` unless the spec gives them. */
  readonly allocatable: Resources;
}

/** What is known of a pool. */
interface Subject {
  readonly name: string;
  readonly blueprint: Blueprint;
}

/** The kernel and the hypervisor keep some of the memory that a cloud advertises. */
const usableMemory = 0.925;
const defaultMaxPods = "110";

export function blueprintOf(pool: Pool, cluster: Spec): Blueprint {
  const [name = `${pool.name}-0`] = pool.vacancies([]);
  const member = pool.member(name);
  const [plan] = plannedNodes({ ...cluster, nodes: { [name]: member } });
  const machine =
    plan && isCloudNode(plan) ? { cloud: plan.cloud, settings: plan.settings } : undefined;
  const config = layerConfigs(cluster.k3s?.config ?? {}, member.config ?? {});
  const listed = (key: string): string[] => [config[key] ?? []].flat().map(String);
  const given: [string, string][] = listed("node-label").map((it) => splitAt("=", it));
  const labels = { ...Object.fromEntries(given), ...member.labels };
  const [, pods = defaultMaxPods] =
    /.*max-pods=(\d+)/.exec(configText(config, "kubelet-arg") ?? "") ?? [];
  const { cpu, memory } = pool.spec as { cpu?: string; memory?: string };
  const size =
    machine?.cloud === "libvirt"
      ? advertised(libvirtSize(machine))
      : resourcesOf(withoutUndefined({ cpu, memory }) as Record<string, string>);
  const { cloudInit, ...settings } = machine?.settings ?? {};
  return {
    machine,
    digest: shortDigest(
      JSON.stringify([settings, listed("kubelet-arg"), size, Object.keys(labels)]),
    ),
    usualLabels: {
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": architectureLabel(machine),
      ...(machine && cloudLabels(machine.cloud, topologyOf(machine))),
    },
    labels,
    taints: [...listed("node-taint"), ...(member.taints ?? [])].map(taintOf),
    // Only a running node tells its disk, and few pods ask for much of it.
    allocatable: { pods: Number(pods), "ephemeral-storage": Number.MAX_SAFE_INTEGER, ...size },
  };
}

/** Undefined while nothing tells its cpu and memory. */
export function shapeOf(pool: Subject, member: string, memory: Memory): NodeShape | undefined {
  const { blueprint } = pool;
  const valid = (it: Template | undefined): Template | undefined =>
    it?.digest === blueprint.digest ? it : undefined;
  const own = valid(memory.seen[keyOf(pool, member)]);
  // Hosts differ, so another one tells less than the pool's keys do.
  const fallback = valid(blueprint.machine ? memory.advertised[pool.name] : memory.seen[pool.name]);
  const allocatable = own?.allocatable ?? { ...fallback?.allocatable, ...blueprint.allocatable };
  if (!allocatable.cpu || !allocatable.memory) return undefined;
  const { usualLabels, labels, taints } = blueprint;
  return {
    name: member,
    labels: { ...usualLabels, ...own?.labels, ...labels, [hostnameLabel]: member },
    taints,
    allocatable,
  };
}

/** The entries of `Memory.seen` that a running member gives. */
export function templatesFrom(pool: Subject, node: Node): Memory["seen"] {
  const { digest, machine, usualLabels } = pool.blueprint;
  // Unless the pool names its zone, the next member may be in another.
  const isZoneOpen = machine && !("topology.kubernetes.io/zone" in usualLabels);
  const labels = filterEntries(
    node.labels,
    (_, key) => key !== hostnameLabel && !(isZoneOpen && /zone(-id)?$/.test(key)),
  );
  const allocatable = filterEntries(node.allocatable, (amount) => amount > 0);
  return {
    [pool.name]: { digest, allocatable, labels: {} },
    [keyOf(pool, node.name)]: { digest, allocatable, labels },
  };
}

export function advertised({ cores, memoryMiB }: MachineSize): Resources {
  return { cpu: cores * 1000, memory: Math.floor(memoryMiB * usableMemory) * 2 ** 20 };
}

function keyOf({ name, blueprint }: Subject, member: string): string {
  return blueprint.machine ? name : `${name}/${member}`;
}

function libvirtSize({ settings }: MachineType): MachineSize {
  const { vcpus, memory } = withDefaults(settings);
  return { cores: vcpus, memoryMiB: memory };
}

function topologyOf({ cloud, settings }: MachineType): Topology {
  const { region, zone, location, instanceType, serverType, flavor } = settings as Partial<
    Record<string, string>
  >;
  if (cloud === "hetzner") return { region: location, zone: location, instanceType: serverType };
  return { region, zone, instanceType: instanceType ?? flavor };
}

function architectureLabel(machine: MachineType | undefined): string {
  const { instanceType = "" } = machine ? topologyOf(machine) : {};
  if (machine?.cloud === "aws") return architectureOf(instanceType) === "arm64" ? "arm64" : "amd64";
  if (machine?.cloud === "hetzner") return instanceType.startsWith("cax") ? "arm64" : "amd64";
  return anyValue;
}

function taintOf(text: string): Taint {
  const [pair, effect] = splitAt(":", text);
  const [key, value] = splitAt("=", pair);
  return { key, value, effect };
}

function splitAt(separator: string, text: string): [string, string] {
  const [before = "", ...after] = text.split(separator);
  return [before, after.join(separator)];
}
