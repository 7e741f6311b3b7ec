// What the autoscaler reads and writes in Kubernetes.
import { gunzipSync, gzipSync } from "node:zlib";
import type { KubeApi } from "../kube/api";
import type { Lease } from "../kube/lease";
import { drainedKey } from "../lifecycle/roster-entry";
import type { KubeObject } from "../manifests/object";
import { fieldOf, shortDigest } from "../objects";
import { decodeMemory, type Memory } from "./memory";
import type { Pod } from "./pod";
import { autoscalerMark, type Snapshot, takeSnapshot } from "./snapshot";

/** Of its Lease and its ConfigMap in kube-system, and the source of its Events. */
export const autoscalerName = "k3span-autoscaler";

/** Compressed, since a ConfigMap holds 1 MiB and thousands of pods may be waiting. */
const memoryKey = "memory.json.gz";

/** As cluster-autoscaler names them, so that the same alerts work. */
export type EventReason = "TriggeredScaleUp" | "NotTriggerScaleUp";

export interface Kubernetes {
  snapshot(members: readonly string[]): Promise<Snapshot>;
  recall(): Promise<Memory>;
  /** Rejects unless this controller still holds the Lease, and so comes before every change. */
  remember(memory: Memory): Promise<void>;
  setCordon(node: string, isCordoned: boolean): Promise<void>;
  deleteNode(node: string): Promise<void>;
  tell(pod: Pod, reason: EventReason, message: string): Promise<void>;
}

export class LiveKubernetes implements Kubernetes {
  private stored: string | undefined;

  constructor(
    private readonly api: KubeApi,
    private readonly lease: Lease,
  ) {}

  snapshot(members: readonly string[]): Promise<Snapshot> {
    return takeSnapshot(this.api, members);
  }

  async recall(): Promise<Memory> {
    const packed = fieldOf<string>(await this.api.get(configMap()), "binaryData", memoryKey);
    this.stored = packed && unpacked(packed);
    return decodeMemory(this.stored);
  }

  async remember(memory: Memory): Promise<void> {
    await this.lease.confirm();
    const text = JSON.stringify(memory);
    if (text === this.stored) return;
    const binaryData = { [memoryKey]: gzipSync(text).toString("base64") };
    await this.api.apply({ ...configMap(), binaryData }, autoscalerName);
    this.stored = text;
  }

  /** With the mark of k3span's own drains, so that any later update of the roster ends a cordon that was left. */
  async setCordon(name: string, isCordoned: boolean): Promise<void> {
    await this.api.mergePatch(node(name), {
      metadata: { annotations: { [drainedKey]: isCordoned ? autoscalerMark : null } },
      spec: { unschedulable: isCordoned || null },
    });
  }

  async deleteNode(name: string): Promise<void> {
    const live = await this.api.get(node(name));
    if (live) await this.api.delete(live, "Background");
  }

  async tell({ namespace, name, uid }: Pod, reason: EventReason, message: string): Promise<void> {
    const time = new Date().toISOString();
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { namespace, name: `${autoscalerName}.${shortDigest(uid + reason + message)}` },
      involvedObject: { apiVersion: "v1", kind: "Pod", namespace, name, uid },
      source: { component: autoscalerName },
      ...{ type: "Normal", reason, message, count: 1, firstTimestamp: time, lastTimestamp: time },
    };
    await this.api.apply(event, autoscalerName);
  }
}

function configMap(): KubeObject {
  const metadata = { name: autoscalerName, namespace: "kube-system" };
  return { apiVersion: "v1", kind: "ConfigMap", metadata };
}

function node(name: string): KubeObject {
  return { apiVersion: "v1", kind: "Node", metadata: { name } };
}

function unpacked(base64: string): string | undefined {
  try {
    return gunzipSync(Buffer.from(base64, "base64")).toString();
  } catch {
    return undefined;
  }
}
