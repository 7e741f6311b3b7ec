// A spare host may well be off, and must not fail the update that adds its neighbours.
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { JumpHosts } from "../host/jump";
import { RemoteShell } from "../host/runner";
import { throttled } from "../host/throttle";
import { type LoginSources, withLoginsFound } from "../lifecycle/find-logins";
import { filterEntries } from "../objects";
import { checkSpec } from "../spec/check";
import { type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";

/** Pods are waiting meanwhile. */
const answerLimitMs = 4000;

/** Those of `nodes` at whose SSH port nothing answers. No credential is sent there. */
export async function silentHosts(
  nodes: NonNullable<Spec["nodes"]>,
  sources: LoginSources,
): Promise<string[]> {
  const onHosts = filterEntries(nodes, ({ host }) => host !== undefined);
  if (Object.keys(onHosts).length === 0) return [];
  const found = await withLoginsFound({ nodes: onHosts }, { ...sources, offline: true });
  const checked = checkSpec(found, sources.baseDir, { partial: true });
  const plans = plannedNodes({ ...checked, ssh: sources.sharedSsh });
  const jumpHosts = new JumpHosts(sources.memory);
  const limit = pLimit(32);
  const silences = await Promise.all(plans.map((it) => limit(() => isSilent(it, jumpHosts))));
  const silent = new Set(plans.filter((_, index) => silences[index]).map(({ name }) => name));
  return Object.keys(onHosts).filter((name) => silent.has(name));
}

async function isSilent(node: PlannedNode, jumpHosts: JumpHosts): Promise<boolean> {
  const { name, host = "", ssh } = node;
  // The login of a jump host that ssh's config names is only found when the node is added.
  if (node.foundSsh?.jump) return false;
  const timeout = (): Promise<string> => sleep(answerLimitMs, "no answer", { ref: false });
  try {
    const proxy = await jumpHosts.loginFor(node);
    const shell = new RemoteShell({}, name, { host, port: ssh.port, proxy, hostKey: "" });
    return (await throttled(proxy, () => Promise.race([shell.silence(), timeout()]))) !== undefined;
  } catch {
    // Its jump host does not answer.
    return true;
  }
}
