// What the API server would say to an object, asked before anything is applied.
import { crdKind, groupKind, type KubeObject } from "../manifests/object";
import type { Cause, JsonPatch, KubeApi, Refusal } from "./api";
import { immutableChanges } from "./recreate";
import { patchForRuledOut } from "./ruled-out-fields";

export interface Trial {
  /** The immutable fields for whose change it must be recreated. */
  readonly recreateFor: readonly string[];
  /** What the live object needs before it can take the manifest. */
  readonly firstPatch?: JsonPatch | undefined;
  /** Why it is sure to be refused, whatever else the update does. */
  readonly faults: readonly Cause[];
}

/** A dry run of a larger CRD takes seconds, and such a one is generated. */
const maxCrdLength = 100_000;

/** Every cluster has it, with none of the user's objects. */
const spareNamespace = "kube-node-lease";

export async function tryOut(
  api: KubeApi,
  wanted: KubeObject,
  live: KubeObject | undefined,
  fieldManager: string,
): Promise<Trial> {
  const isTooSlow = groupKind(wanted) === crdKind && JSON.stringify(wanted).length > maxCrdLength;
  let refusal = isTooSlow ? undefined : await api.refusal(wanted, fieldManager);
  if (isMissingNamespace(refusal)) {
    const elsewhere = { ...wanted, metadata: { ...wanted.metadata, namespace: spareNamespace } };
    refusal = await api.refusal(elsewhere, fieldManager);
  }
  const faults = sureFaults(refusal);
  if (!live) return { recreateFor: [], faults };

  const recreateFor = await immutableChanges(api, wanted, live, { refusal, fieldManager });
  if (recreateFor.length > 0 || faults.length === 0) return { recreateFor, faults: [] };
  const firstPatch = patchForRuledOut(wanted, live, faults);
  const isCure = firstPatch && (await api.takesJsonPatch(live, firstPatch));
  return isCure ? { recreateFor, firstPatch, faults: [] } : { recreateFor, faults };
}

function isMissingNamespace(refusal: Refusal | undefined): boolean {
  return refusal?.code === 404 && refusal.message.startsWith("namespaces");
}

/** A policy, a webhook, a quota or a port's holder may change in the same update. Validation does not. */
function sureFaults(refusal: Refusal | undefined): Cause[] {
  const { code, message = "", details } = refusal ?? {};
  if (code === 413 || /^failed to create typed patch object|request is too large/.test(message))
    return [{ message: message.replace(/^failed to create typed patch object \(.*?\): /, "") }];
  if (code !== 422 || /AdmissionPolicy|admission webhook/.test(message)) return [];
  return (details?.causes ?? []).filter((cause) => !cause.message?.includes("already allocated"));
}

/** @param hidesValues whether Kubernetes' words may repeat a secret */
export function describeFaults(faults: readonly Cause[], hidesValues: boolean): string {
  const described = faults.map(({ field, message = "" }) => {
    const reason = hidesValues ? message.replace(/: .*/s, "") : message;
    return field ? `${field}: ${reason}` : reason;
  });
  return described.join("; ");
}
