// A node that leaves is uninstalled by the script that its state holds. Commit 6c0c2ee's calls k3s's
// own uninstaller, which empties mounted disks, so today's takes that one's place on the host first.
import pLimit from "p-limit";
import { K3spanError } from "../errors";
import { scriptSource } from "../host/script";
import { installData } from "../host/node-data";
import type { ClusterMemory } from "../state/cluster-state";
import { isCloudNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { RemoteShell } from "../host/runner";
import { hostSettingsOf } from "./host-settings";
import type { Probe } from "../state/operation";
import { NodeShells } from "./shells";

/** Guards the hosts of `before` that `after` no longer uses. */
export async function guardLeavingHosts(
  before: Spec,
  memory: ClusterMemory,
  after: Spec,
  moved: Probe["moved"],
): Promise<void> {
  const shells = new NodeShells(before, memory);
  const leaving = plannedNodes(before).filter(
    (node) =>
      !isCloudNode(node) &&
      // Only later releases note this, and they have given the host a safe script.
      !memory.nodes[node.name]?.applied &&
      (!after.nodes?.[node.name] || node.name in moved),
  );
  await guardUninstalls(
    await Promise.all(
      leaving.map((node) => shells.of(node, installData(hostSettingsOf(node, before, memory)))),
    ),
  );
}

/** @param shells with the data of host.sh */
export async function guardUninstalls(shells: readonly RemoteShell[]): Promise<void> {
  const limit = pLimit(32);
  await Promise.all(shells.map((shell) => limit(guardUninstall, shell)));
}

/** A host that does not answer is passed over, since its uninstall then fails too. */
async function guardUninstall(shell: RemoteShell): Promise<void> {
  const { service, data_dir, time_limit } = shell.data;
  const code = scriptSource("uninstall", { service, data_dir, time_limit });
  await shell.run("guard", "protect", { data: { code } }).catch((error: unknown) => {
    if (!(error instanceof K3spanError) || error.code !== "unreachable") throw error;
  });
}
