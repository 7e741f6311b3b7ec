// Applying removes only the fields that the same manager applied before. One that the server
// defaulted or another writer set stays, even where the manifest now rules it out, as a strategy of
// Recreate does rollingUpdate. kubectl's own patch drops those, and so does this one.
import { messageOf } from "../errors";
import { fieldOf, filterEntries, isJsonObject, type JsonObject } from "../objects";
import type { KubeObject } from "../manifests/object";
import type { Cause, JsonPatch, KubeApi } from "./api";
import { pollUntil } from "./poll";

const patchManager = "k3span.transition";
const forgetLimit = 10;

/** Kubernetes then names one of the two fields, which may well be the new one. */
const eitherOr = /more than (?:1|one)|may not be specified when/;

/** The change that lets `live` take `wanted`. Undefined unless every cause is such a field. */
export function patchForRuledOut(
  wanted: KubeObject,
  live: KubeObject,
  causes: readonly Cause[],
): JsonPatch | undefined {
  const changed = new Map<string, JsonObject>();
  for (const { field = "", message = "" } of causes) {
    const path = field.split(/[.[\]]+/).filter(Boolean);
    const key = path.pop() ?? "";
    const livePath = pathInLive(wanted, live, path);
    const [ours, theirs] = [fieldOf(wanted, ...path), livePath && fieldOf(live, ...livePath)];
    if (!livePath?.length || !isJsonObject(ours) || !isJsonObject(theirs)) return undefined;
    const unwanted = Object.keys(theirs).filter((name) => ours[name] == null);
    const isRival = (name: string): boolean => name === "value" || isJsonObject(theirs[name]);
    const ruledOut = unwanted.includes(key)
      ? [key]
      : eitherOr.test(message)
        ? unwanted.filter(isRival)
        : [];
    if (ruledOut.length === 0) return undefined;
    const pointer = `/${livePath.join("/")}`;
    const merged = changed.get(pointer) ?? {
      ...theirs,
      ...filterEntries(ours, (it) => it != null),
    };
    changed.set(
      pointer,
      filterEntries(merged, (_, name) => !ruledOut.includes(name)),
    );
  }
  return [...changed].map(([path, value]) => ({ op: "replace", path, value }));
}

/** A list's items may be in another order there. */
function pathInLive(
  wanted: KubeObject,
  live: KubeObject,
  path: readonly string[],
): string[] | undefined {
  const found: string[] = [];
  for (const [depth, part] of path.entries()) {
    const holder = fieldOf(live, ...found);
    const name = fieldOf(wanted, ...path.slice(0, depth + 1), "name");
    const index =
      Array.isArray(holder) && name ? holder.findIndex((it) => fieldOf(it, "name") === name) : 0;
    if (index < 0) return undefined;
    found.push(Array.isArray(holder) && name ? String(index) : part);
  }
  return found;
}

/** Leaves the patched fields without a manager, so that the manifest's own is their only one. */
export async function dropRuledOut(
  api: KubeApi,
  live: KubeObject,
  patch: JsonPatch,
): Promise<void> {
  await api.jsonPatch(live, patch, patchManager);
  // A controller's write may move the entry in between.
  await pollUntil(forgetLimit, async () => {
    const managers = fieldOf<{ manager: string }[]>(
      await api.get(live),
      "metadata",
      "managedFields",
    );
    const index = managers?.findIndex(({ manager }) => manager === patchManager) ?? -1;
    if (index < 0) return undefined;
    const path = `/metadata/managedFields/${index}`;
    const forget: JsonPatch = [
      { op: "test", path: `${path}/manager`, value: patchManager },
      { op: "remove", path },
    ];
    return api.jsonPatch(live, forget, patchManager).then(() => undefined, messageOf);
  });
}
