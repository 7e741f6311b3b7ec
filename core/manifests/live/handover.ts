// An object that two sets hold is not deleted when it leaves one of them: the other takes it over.
import type { KubeObject } from "../object";
import type { KubeApi } from "./api";
import { appliers, fieldManager, markedAs } from "./ownership";

function bare({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** The other set that applies `live`, if the object can stand on that one's fields alone. */
export async function heirOf(
  api: KubeApi,
  live: KubeObject,
  owner: string,
): Promise<string | undefined> {
  const heir = appliers(live).find((name) => name !== owner);
  return heir && !(await api.refusal(bare(live), fieldManager(owner))) ? heir : undefined;
}

export async function handOver(
  api: KubeApi,
  live: KubeObject,
  owner: string,
  heir: string,
): Promise<void> {
  // Under a manager of its own, since the heir's would drop the heir's other fields.
  await api.apply(markedAs(bare(live), heir), "k3span");
  await api.apply(bare(live), fieldManager(owner));
}
