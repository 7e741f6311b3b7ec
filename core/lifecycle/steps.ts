// What each named step of a plan does.
import { K3spanError } from "../errors";
import { preflight } from "../host/preflight";
import { listObjects } from "../host/query";
import type { RemoteShell } from "../host/runner";
import { scriptResult } from "../host/script";
import { componentFlag } from "../k3s/config";
import { isBefore, minorsBetween } from "../k3s/versions";
import { fixHost } from "./host-fixes";
import type { NodeChange } from "./node-change";
import { stageRelease } from "./offline";
import type { stepsAfterCommand, stepsBeforeCommand } from "./plan";
import { releaseOf } from "./release";
import { prepareForRejoins, type Restore, restoreDatastore, stopNode } from "./restore-steps";
import { type StoredNode, successor } from "./restored-nodes";
import type { Servers } from "./servers";
import { configOf } from "./value-changes";

export interface StepSettings {
  readonly servers: Servers;
  /** Delete the pods that a drain cannot evict. */
  readonly force?: boolean | undefined;
  readonly fixesHost?: boolean | undefined;
  /** A folder or a mirror with k3s's files, for a host without the internet. */
  readonly source?: string | undefined;
  /** The releases that the cluster has run, one for each minor version. */
  readonly earlierReleases: readonly string[];
  /** The restore that this update is for. It has stopped every host that answered. */
  readonly restore?: Restore | undefined;
  readonly warn: (message: string) => void;
}

export interface StepContext extends StepSettings {
  readonly change: NodeChange;
  /** The node's host, with the data of host.sh and the preflight. */
  readonly host: () => Promise<RemoteShell>;
  /** The same with the data of service.sh too, which is known once k3s is installed. */
  readonly service: () => Promise<RemoteShell>;
  /** Logs the host in to the cluster's tailnet, unless it is. */
  readonly joinTailnet: () => Promise<unknown>;
}

export type ScriptedStep = (typeof stepsBeforeCommand | typeof stepsAfterCommand)[number];

export const steps: Readonly<Record<ScriptedStep, (context: StepContext) => Promise<unknown>>> = {
  "check-host": checkHost,
  "join-tailnet": ({ joinTailnet }) => joinTailnet(),
  "back-up": backUp,
  install: async (context) => installRelease(context, (await releasesAhead(context))[0]),
  "install-packages": async ({ host, change }) =>
    (await host()).run("packages", "install", {
      data: { packages: change.after.packages },
      timeLimit: 0,
    }),
  drain,
  stop,
  "restore-data": async ({ service, restore }) =>
    restoreDatastore(await service(), restore as Restore),
  "forget-member": forgetMember,
  "renew-node": renewNode,
  "catch-up": catchUp,
  "prepare-rejoins": async ({ service, restore }) =>
    prepareForRejoins(await service(), restore as Restore),
  uncordon,
  "wait-ready": ({ servers, change }) =>
    servers.run("await", { target: change.node, version: change.after.version }),
};

/** Mends what it may, puts k3s's files there if the host cannot download them, and runs the preflight. */
export async function checkHost({
  host,
  fixesHost,
  source,
}: Pick<StepContext, "host" | "fixesHost" | "source">): Promise<void> {
  const shell = await host();
  if (fixesHost || source) await shell.run("host", "claimable");
  if (fixesHost) await fixHost(shell);
  if (source) await stageRelease(shell, source, String(shell.data.version));
  await preflight(shell);
}

async function backUp({ service, warn }: StepContext): Promise<void> {
  const skipped = scriptResult(await (await service()).run("backup", "before-upgrade"), "skipped");
  if (skipped) warn(skipped);
}

/** Changes the binary, and leaves k3s running as it is. */
async function installRelease({ host, source }: StepContext, version: string): Promise<void> {
  const shell = await host();
  if (source) await stageRelease(shell, source, version);
  await shell.run("host", "upgrade", { data: { version }, timeLimit: 0 });
}

/** The releases that the node goes through, the wanted one last. */
async function releasesAhead(context: StepContext): Promise<[string, ...string[]]> {
  const { before, after } = context.change;
  const skipped = before ? minorsBetween(before.version, after.version) : [];
  if (skipped.length === 0) return [after.version];
  const between = await Promise.all(skipped.map((it) => releaseOf(it, context.earlierReleases)));
  // An earlier attempt may have come part of the way.
  const installed = scriptResult(await (await context.host()).run("host", "look"), "version");
  const remaining = between.filter((release) => !installed || !isBefore(release, installed));
  return [...remaining, after.version] as string[] as [string, ...string[]];
}

async function drain(context: StepContext): Promise<void> {
  const { node, before, after, machine } = context.change;
  try {
    await context.servers.run("drain", {
      target: node,
      force: context.force ?? false,
      returns: machine !== "replace",
      version: machine ? "" : after.version,
    });
  } catch (error) {
    // The node stays in service, and a reboot must not upgrade it. The drain's is the error to tell.
    if (before && !machine) await installRelease(context, before.version).catch(() => undefined);
    throw error;
  }
}

/** For a worker that was away during the restore; the other nodes have been stopped together. */
async function stop({ service, restore, change }: StepContext): Promise<void> {
  if (restore) return;
  if (change.isBootstrap) {
    throw new K3spanError(
      "refused",
      `node ${change.node}: has not been through the cluster's last restore. Run "k3span restore".`,
    );
  }
  await stopNode(await service(), false);
}

/** etcd refuses a second member of one name, and k3s drops the member when its Node is deleted. */
async function forgetMember({ host, servers, change: { node } }: StepContext): Promise<void> {
  const isEmpty = scriptResult(await (await host()).run("host", "look"), "data") === undefined;
  if (isEmpty) await servers.run("delete-node", { target: node }, { except: node });
}

/** A Node's provider id cannot change, so a copy that names the new machine takes its place. */
async function renewNode({ servers, change: { node, after } }: StepContext): Promise<void> {
  const providerId = componentFlag(configOf(after), "kubelet-arg", "provider-id");
  const server = await servers.live();
  const [[old]] = await listObjects<[StoredNode[]]>(server, [
    `nodes -l ${server.data.selector} --field-selector metadata.name=${node}`,
  ]);
  if (!old || !providerId || old.spec.providerID === providerId) return;
  const data = { target: node, successor: JSON.stringify(successor(old, providerId)) };
  await server.run("cluster", "renew-node", { data });
}

/** Runs each minor version in between until the node is Ready with it, and installs the next. */
async function catchUp(context: StepContext): Promise<void> {
  const { servers, change } = context;
  const [first, ...later] = await releasesAhead(context);
  let version = first;
  for (const next of later) {
    const data = { version, fingerprint: version, era: version, is_new: false, renewals: "" };
    await (await context.service()).run("service", "start", { data, timeLimit: 0 });
    if (change.canDrain) await servers.run("await", { target: change.node, version });
    await installRelease(context, next);
    version = next;
  }
}

async function uncordon({ servers, change: { node, after } }: StepContext): Promise<void> {
  // A lone server that was just resized may still be booting.
  await servers.run("resume", { target: node, version: after.version }, { waitSeconds: 120 });
}
