// The releases that nodes may run beside each other.
import { K3spanError } from "../errors";
import { chooseRelease, isBefore, isRelease, minorsBetween } from "../k3s/versions";
import type { ClusterMemory } from "../state/cluster-state";
import type { NodeChange } from "./node-change";

/** Kubernetes' policy lets a kubelet be this many minor versions older than the servers. */
export const largestLag = 3;

/** Rejects a release that the node cannot go to, or not yet. */
export async function checkRelease(change: NodeChange, etcd: boolean): Promise<void> {
  const { node, role, before, after, servers } = change;
  if (before?.version === after.version) return;
  if (before && isRelease(after.version) && isBefore(after.version, before.version)) {
    throw new K3spanError(
      "refused",
      `node ${node}: has run k3s ${before.version}, and cannot go back to ${after.version}. Finish the upgrade to ${before.version}.`,
    );
  }
  // A worker that has been away catches up, a minor version at a time.
  if (before && role !== "worker") {
    await chooseRelease(after.version, before.version, { etcd });
    return;
  }
  const older = Object.entries(servers).find(
    ([, release]) => isRelease(release) && isBefore(release, after.version),
  );
  if (!older) return;
  throw new K3spanError(
    "refused",
    `node ${node}: would run k3s ${after.version}, ahead of the server ${older[0]}, which has ${older[1]}. ` +
      "Servers go first: run this again without --target and --exclude.",
  );
}

/** Servers go first, so a worker that is too far behind is cut off even if it answers today. */
export function refuseToStrand(
  { nodes }: ClusterMemory,
  staying: readonly string[],
  release: string,
): void {
  for (const name of staying) {
    const had = nodes[name]?.behind?.release;
    if (!had || minorsBetween(had, release).length < largestLag) continue;
    throw new K3spanError(
      "refused",
      `node ${name}: still has k3s ${had}, which could not work with servers of ${release}. ` +
        'Start it and run "k3span up" on the present release, or remove it.',
    );
  }
}
