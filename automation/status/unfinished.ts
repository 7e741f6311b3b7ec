// The work that a cluster's state shows as begun and not done.
import { isDeepStrictEqual } from "node:util";
import { isBefore, isRelease } from "../../core/k3s/versions";
import type { Spec } from "../../core/spec/schema";
import { isAdopting } from "../../core/state/adoption";
import { withUnfinishedFile } from "../../core/state/journal";
import { nodeOfUrn } from "../../core/state/names";
import type { Operation } from "../../core/state/operation";
import { combinedSpec } from "../../core/state/ownership";
import { NodeShell } from "../engine/node-shell";
import type { StackState } from "../engine/state";

/** An update that failed or was killed, or that is still running. */
export interface Unfinished {
  /** `config` is any change of the stack file but one of `k3s.version`. */
  readonly kind: Operation["kind"] | "config" | "adopt";
  /** Of an upgrade: its release, or its channel while no node has it yet, and how many nodes do. */
  readonly release?: string | undefined;
  readonly done?: number | undefined;
  readonly total?: number | undefined;
  /** The command that finishes it. */
  readonly command: "k3span up" | "k3span restore" | "k3span adopt";
  readonly message: string;
}

export interface OpenWork {
  readonly unfinished: Unfinished[];
  /** The nodes that the last update passed over, with the release that each has. */
  readonly behind: Record<string, string>;
}

export interface UnfinishedUpgrade {
  /** A release; or the stack file's new channel, while no node has its release. */
  readonly target: string;
  /** What `upgrade --to` named. */
  readonly to: string | undefined;
  readonly done: number;
  readonly total: number;
}

export function openWork(state: StackState | undefined): OpenWork {
  const behind = Object.entries(state?.record?.memory.nodes ?? {}).flatMap(([name, node]) =>
    node.behind ? [[name, node.behind.release] as const] : [],
  );
  return { unfinished: state ? unfinishedIn(state) : [], behind: Object.fromEntries(behind) };
}

export function unfinishedUpgrade(state: StackState): UnfinishedUpgrade | undefined {
  const { record, unfinishedWork: work } = state;
  if (!record || !work) return undefined;
  const operation = work.operations.findLast((it) => it.kind === "upgrade");
  const inFile = combinedSpec(withUnfinishedFile(record, work.file)).k3s?.version;
  const edited = inFile === combinedSpec(record).k3s?.version ? undefined : inFile;
  const asked = operation?.release ?? edited;
  if (asked === undefined || asked === record.memory.version.release) return undefined;

  const releases = storedReleases(state);
  const reached = releases.find((it) => isBefore(record.memory.version.release, it));
  const target = isRelease(asked) ? asked : (reached ?? asked);
  return {
    target,
    to: operation?.to,
    done: releases.filter((it) => it === target).length,
    total: Object.keys(record.memory.nodes).length,
  };
}

/** A service Command is stored with a release once its node has started with that. */
function storedReleases({ record, resources }: StackState): string[] {
  return resources.flatMap((resource) => {
    const node = nodeOfUrn(resource.urn) ?? "";
    if (!resource.urn.endsWith("/service") || resource.delete || !record?.memory.nodes[node])
      return [];
    const { data } = NodeShell.ofCommands({ env: {}, signal: undefined }, node, resource);
    return String(data.version);
  });
}

function unfinishedIn(state: StackState): Unfinished[] {
  const { record, unfinishedWork: work } = state;
  if (isAdopting(record))
    return [
      {
        kind: "adopt",
        command: "k3span adopt",
        message: 'adoption unfinished. Run "k3span adopt" again.',
      },
    ];
  if (!record || !work) return [];
  // Until a restore is done, every other command refuses.
  const isRestoring = work.operations.some(({ kind }) => kind === "restore");
  const command = isRestoring ? "k3span restore" : "k3span up";
  const entry = (kind: Unfinished["kind"], what: string, progress = ""): Unfinished => ({
    kind,
    command,
    message: `${what} unfinished${progress}. Run "${command}".`,
  });

  const operations = work.operations
    .filter(({ kind }) => kind !== "upgrade")
    .map((it) => entry(it.kind, "nodes" in it ? `${it.kind} of ${it.nodes.join(", ")}` : it.kind));
  // An operation that was tried again may stand in the journal twice.
  const found = [...new Map(operations.map((it) => [it.message, it])).values()];
  const upgrade = unfinishedUpgrade(state);
  if (upgrade) {
    const { target: release, done, total } = upgrade;
    const words = entry("upgrade", `upgrade to ${release}`, `: ${done} of ${total}`);
    found.push({ ...words, release, done, total });
  }
  const wanted = combinedSpec(withUnfinishedFile(record, work.file));
  const changesConfig = !isDeepStrictEqual(settingsOf(wanted), settingsOf(combinedSpec(record)));
  // With nothing else to show, the work was to call off a change or to bring nodes level.
  if (changesConfig || found.length === 0) found.push(entry("config", "config change"));
  return found;
}

/** As JSON, without the release, and without the consent that the journal never holds. */
function settingsOf(spec: Spec): unknown {
  const k3s = { ...spec.k3s, version: undefined };
  return JSON.parse(JSON.stringify({ ...spec, k3s, allowDataLoss: undefined }));
}
