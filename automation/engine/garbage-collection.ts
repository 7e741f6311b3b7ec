// Deletes the cloud resources that a killed engine made and never recorded. k3s was never on such
// a machine and nothing depends on such a resource, so the next update simply makes it anew.
// The work is done in a throwaway stack: the cluster's own state is never edited.
import { componentUrns } from "../../core/state/names";
import { scratchStack, withScratchStack } from "./scratch-stack";
import { type StackState, stackType, type StoredResource } from "./state";
import type { Workspace } from "./workspace";

/** @param orphans of `state`'s pending creates, those that have a finder */
export function collectGarbage(
  workspace: Workspace,
  cluster: string,
  state: StackState,
  orphans: readonly StoredResource[],
): Promise<void> {
  const wanted = orphans.map((orphan) => state.loosened(orphan));

  return withScratchStack(workspace, cluster, async (scratch, putState) => {
    await scratch.update(scratchStack, { kind: "orphans", orphans: wanted });
    const { ids } = (await scratch.state(scratchStack))?.outputs as { ids: string[][] };
    const found = wanted
      .flatMap((orphan, index) => ids[index]?.map((id) => ({ ...orphan, id })) ?? [])
      .filter((one, index, all) => all.findIndex((it) => isSame(it, one)) === index);
    if (found.length === 0) return;

    const pairs = found.map(({ type, id, inputs, provider: config }, index) => {
      const provider = entry(`pulumi:providers:${type.split(":")[0]}`, index, "any", config);
      const reference = `${provider.urn}::${provider.id}`;
      return [provider, { ...entry(type, index, id, inputs), provider: reference }] as const;
    });
    await putState(pairs.flat());
    // This reads what a deletion needs, and drops those that were never made.
    await scratch.refresh(scratchStack, ["**"]);

    // Whoever made one of these has recorded it by the time that the lock is free, or never will.
    await workspace.whenFree(cluster, () => workspace.refresh(cluster, componentUrns(stackType)));
    const recorded = (await workspace.state(cluster))?.resources ?? [];
    for (const [, resource] of pairs) {
      // The search for an orphan may itself have read it into the state.
      if (recorded.some((it) => !it.external && isSame(it, resource)))
        await scratch.forget(scratchStack, resource.urn);
    }
    await scratch.destroy(scratchStack);
  });
}

type Identity = Pick<StoredResource, "type" | "id">;

function isSame(one: Identity, other: Identity): boolean {
  return one.type === other.type && one.id === other.id;
}

function entry(
  type: string,
  index: number,
  id: string,
  inputs: Record<string, unknown>,
): StoredResource & { custom: true } {
  const urn = `urn:pulumi:${scratchStack}::k3span::${type}::orphan-${index}`;
  return { urn, type, id, inputs, custom: true };
}
