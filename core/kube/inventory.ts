// What a set last applied. A program cannot read Pulumi's state, so this is kept in the cluster.
import { gunzipSync, gzipSync } from "node:zlib";
import { digest, fieldOf } from "../objects";
import { bare, type KubeObject } from "../manifests/object";
import type { Origin } from "../manifests/workload-set";
import type { KubeApi } from "./api";
import { everythingIn, idOf } from "./contents";
import { fieldManager, isManagedBy, lastIdOf, ownerOf } from "./ownership";

/** A stored format: add to it, and change nothing. */
export interface Inventory {
  readonly objects: Readonly<Record<string, InventoryEntry>>;
  readonly releases: Readonly<Record<string, ReleaseEntry>>;
}

interface ReleaseEntry {
  readonly hadSecrets: boolean;
  /** Whether an update has begun to install it, and none has finished since. */
  readonly isInstalling?: boolean | undefined;
}

export interface InventoryEntry {
  /** Its kind and name. */
  readonly object: KubeObject;
  /** Whether the state says to delete it when it leaves. */
  readonly isOwned: boolean;
  /** Null for one that no file held. Absent when it is not known. */
  readonly origin?: Origin | null;
  /** Whether a change to what k3s packages was let through. */
  readonly mayOverride?: boolean;
}

const dataKey = "inventory.json.gz";

function configMapOf(owner: string): KubeObject {
  const readable = owner.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  const name = `k3span-${readable.slice(0, 100)}-${digest(owner).slice(0, 8)}`;
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "kube-system" } };
}

export async function storedInventory(api: KubeApi, owner: string): Promise<Inventory | undefined> {
  const stored = fieldOf<string>(await api.get(configMapOf(owner)), "binaryData", dataKey);
  if (!stored) return undefined;
  return JSON.parse(gunzipSync(Buffer.from(stored, "base64")).toString()) as Inventory;
}

export async function hasInventories(api: KubeApi): Promise<boolean> {
  const maps = await api.list(
    { apiVersion: "v1", kind: "ConfigMap" },
    { namespace: "kube-system", brief: true },
  );
  return maps.some(({ metadata }) => /^k3span-.*-[\da-f]{8}$/.test(metadata.name));
}

/** Where none is stored, the objects' own marks tell what they can. */
export async function readInventory(api: KubeApi, owner: string): Promise<Inventory> {
  const stored = await storedInventory(api, owner);
  if (stored) return stored;
  const entries = (await everythingIn(api)).objects
    .filter((live) => isManagedBy(live, fieldManager(owner)))
    .map((live): [string, InventoryEntry] => [
      lastIdOf(live) ?? idOf(live),
      { object: bare(live), isOwned: ownerOf(live) === owner, mayOverride: true },
    ]);
  return { objects: Object.fromEntries(entries), releases: {} };
}

export function writeInventory(api: KubeApi, owner: string, inventory: Inventory): Promise<void> {
  const binaryData = { [dataKey]: gzipSync(JSON.stringify(inventory)).toString("base64") };
  return api.apply({ ...configMapOf(owner), binaryData }, "k3span");
}

/** Before an update touches an object. Its state has the same `run`, unless it was never saved. */
export function noteRun(api: KubeApi, owner: string, run: string): Promise<void> {
  // Under a manager of its own, so that writing the inventory keeps it.
  return api.apply({ ...configMapOf(owner), data: { run } }, "k3span-run");
}

export async function notedRun(api: KubeApi, owner: string): Promise<string | undefined> {
  return fieldOf<string>(await api.get(configMapOf(owner)), "data", "run");
}

export async function deleteInventory(api: KubeApi, owner: string): Promise<void> {
  const live = await api.get(configMapOf(owner));
  if (live) await api.delete(live, "Background");
}
