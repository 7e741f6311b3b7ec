// A stack that holds a cluster.
import { isDeepStrictEqual } from "node:util";
import { setFlagsFromString } from "node:v8";
import * as pulumi from "@pulumi/pulumi";
import { Cluster, type ClusterArgs } from "../components";
import type { InternalClusterArgs } from "../components/checked-cluster";
import { stackOutputsOf } from "../components/cluster-record";
import { internal } from "../components/internal";
import { workersAtOnce } from "../components/nodes/cluster-nodes";
import { tryChangedKeys } from "../core/lifecycle/changed-keys";
import { type LoginSources, withLoginsFound } from "../core/lifecycle/find-logins";
import { withForeignSettings } from "../core/lifecycle/foreign-settings";
import { probeHosts } from "../core/lifecycle/probe";
import { NodeShells } from "../core/lifecycle/shells";
import { guardLeavingHosts } from "../core/lifecycle/uninstall-guard";
import { K3spanError, messageOf } from "../core/errors";
import { withoutUndefined } from "../core/objects";
import { withPoolsApplied } from "../core/pools/file-members";
import { poolWarnings } from "../core/spec/pool-rules";
import { standInForDeadAgent } from "../core/ssh/provider-agent";
import { refuseDuringAdoption } from "../core/state/adoption";
import { rootName } from "../core/state/names";
import {
  fileEntry,
  operationsEntry,
  refuseDuringRestore,
  withUnfinishedFile,
} from "../core/state/journal";
import { afterUnfinished, type StoredIntent } from "../core/state/operation";
import { afterOperations, applyChange, applyFile, combinedSpec } from "../core/state/ownership";
import { refuseStaleChange } from "../core/state/pool-members";
import {
  type ClusterRecord,
  encodeRecord,
  type DesiredSpec,
  recordOutput,
} from "../core/state/record";
import type { NodeChange, RequestOf } from "../core/state/request";
import { StackJournal } from "./journal";
import { announceRemovals } from "./removals";
import { stackFileName } from "./stack-config";
import { declareIdentity, refuseUnsavedMachines } from "./without-checkpoints";

export async function applyClusterFile(
  { projectDir: baseDir, force, identityOnly, passphrases = {} }: RequestOf<"up">,
  config: object | undefined,
  record: ClusterRecord | undefined,
  args: Pick<ClusterArgs & InternalClusterArgs, "allowDataLoss" | "hasUnsavedObjects">,
): Promise<pulumi.Inputs> {
  await standInForDeadAgent(process.env).catch((error: unknown) => {
    const cause = `SSH_AUTH_SOCK names an agent that has gone (${messageOf(error)})`;
    void pulumi.log.warn(`${cause}, so Pulumi can log in to no host, even with a key. Unset it.`);
  });
  const logins: LoginSources = {
    ...{ baseDir, passphrases, env: process.env, offline: pulumi.runtime.isDryRun() },
    stored: record && combinedSpec(record),
    memory: record?.memory,
    sharedSsh: record?.added.ssh,
    warn: (message) => void pulumi.log.warn(message),
  };
  const withLogins = config && (await withLoginsFound(config, logins));
  const fromFile =
    withLogins && (await withPoolsApplied(applyFile(record, withLogins, baseDir), logins));
  if (identityOnly) return declareIdentity(combinedSpec(fromFile ?? withoutFile(record)), record);
  const journal = new StackJournal(record);
  const work = await (fromFile ? journal.read("operations") : journal.read("file", "operations"));
  const unfinished = work?.operations ?? [];
  refuseDuringRestore(unfinished);
  const ownership = afterOperations(
    fromFile ?? withUnfinishedFile(withoutFile(record), work?.file),
    unfinished,
  );
  await announceRemovals(record, ownership);
  for (const warning of poolWarnings(combinedSpec(ownership))) void pulumi.log.warn(warning);
  const storeIntent = async (): Promise<StoredIntent> =>
    fromFile ? journal.write("file", fileEntry(record, fromFile)) : journal.intent();
  const update = { force, unfinished, storeIntent };
  return declareCluster(ownership, journal, update, { baseDir, ...args });
}

/** A missing stack file never removes a node. */
function withoutFile(record: ClusterRecord | undefined): ClusterRecord {
  const file = stackFileName();
  if (!record) {
    throw new K3spanError(
      "invalid-input",
      `${file} lists no nodes yet. Describe your machines under k3span:nodes, as the example in ` +
        'Pulumi.dev.yaml does, or start with "k3span add-node --role master --host HOST".',
    );
  }
  if (Object.keys(record.file).length > 0) {
    void pulumi.log.warn(
      `${file} is missing or has no k3span key, so its last version stays in force. ` +
        'To drop all that it listed, write "k3span:nodes: {}".',
    );
  }
  return record;
}

export async function changeNodes(
  request: RequestOf<"nodes">,
  record: ClusterRecord | undefined,
): Promise<pulumi.Inputs> {
  const { force, targeted } = request;
  // A preview still finds the members that the same call removes first.
  refuseStaleChange(record, request, pulumi.runtime.isDryRun() ? [] : request.unfinished);
  if (request.identityOnly)
    return declareIdentity(combinedSpec(applyChange(record, request)), record);
  const journal = new StackJournal(record);
  const work = await (request.operation
    ? journal.read("file")
    : journal.read("file", "operations"));
  const pending = (request.operation ? request.unfinishedOperations : work?.operations) ?? [];
  const { operation, unfinished = [] } = afterUnfinished(pending, request.operation);
  refuseDuringRestore(unfinished);
  if (targeted && unfinished.some(({ kind }) => kind === "rotate-token"))
    throw new K3spanError("busy", "Another call has just begun to rotate the token. Try again.");

  if (work?.file && !targeted) {
    void pulumi.log.warn(
      'This also finishes the change that the last "up" left unfinished. To call that off, put the stack file back and run "k3span up".',
    );
  }

  // A targeted update goes round the unfinished work, and any other finishes it.
  const update = {
    force,
    abandoned: request.remove?.filter((name) => !record?.memory.nodes[name]),
    keyRotation: request.keyRotation,
    finishesAdoption: request.finishesAdoption,
    updatedNodes: Object.keys(request.add?.nodes ?? {}),
    ...(targeted
      ? { isTargeted: true }
      : {
          operation,
          unfinished,
          storeIntent: async () =>
            operation
              ? journal.write("operations", operationsEntry([...unfinished, operation]))
              : journal.intent(),
        }),
  };
  const base =
    record && !targeted
      ? { ...record, ...afterOperations(withUnfinishedFile(record, work?.file), unfinished) }
      : record;
  return declareCluster(applyChange(base, request), journal, update, {
    ...withoutUndefined({ allowDataLoss: request.allowDataLoss as boolean | string[] }),
    // The wrapper keeps the file's workloads out of the update, so their folders are not needed.
    withoutWorkloads: true,
    onlyWorkers: targeted ? Object.keys(request.add?.nodes ?? {}) : undefined,
    unsettledNodes: request.unfinished,
  });
}

type Asked = NonNullable<InternalClusterArgs["update"]> &
  Pick<NodeChange, "keyRotation" | "finishesAdoption">;

async function declareCluster(
  desired: DesiredSpec,
  journal: StackJournal,
  { keyRotation, finishesAdoption, ...asked }: Asked,
  {
    onlyWorkers,
    unsettledNodes,
    withoutWorkloads,
    hasUnsavedObjects,
    ...args
  }: ClusterArgs & InternalClusterArgs,
): Promise<pulumi.Inputs> {
  const last = journal.record;
  if (!finishesAdoption) refuseDuringAdoption(last);
  // The preview of a first node contacts no host.
  const ownership = pulumi.runtime.isDryRun()
    ? desired
    : await withForeignSettings(desired, last?.memory);
  // A Cluster knows only their members.
  const { pools, ...spec } = combinedSpec(ownership);
  refuseUnsavedMachines(spec, onlyWorkers);
  if ((onlyWorkers ?? Object.keys(spec.nodes ?? {})).length > workersAtOnce) collectGarbageSooner();
  // The roster must run on a server that is up. A restore stops them all.
  const changes =
    last &&
    (asked.operation
      ? asked.operation.kind !== "restore"
      : !isDeepStrictEqual(spec.nodes, combinedSpec(last).nodes));
  const probe = last && {
    ...(await probeHosts(spec, last.memory, changes === true && !pulumi.runtime.isDryRun())),
    newKeys: await tryChangedKeys(new NodeShells(spec, last.memory), {
      before: combinedSpec(last),
      named: asked.updatedNodes ?? [],
      rotation: keyRotation,
      warn: (message) => void pulumi.log.warn(message),
    }),
  };
  if (last && !pulumi.runtime.isDryRun())
    await guardLeavingHosts(combinedSpec(last), last.memory, spec, probe?.moved ?? {});
  const cluster = new Cluster(rootName, {
    ...(spec as ClusterArgs),
    clusterName: pulumi.getStack(),
    memory: last?.memory,
    ...args,
    ...{
      [internal]: {
        onlyWorkers,
        unsettledNodes,
        withoutWorkloads,
        hasUnsavedObjects,
        update: { ...asked, probe, isFounding: !last },
      },
    },
  });
  const record = cluster.memory.apply((memory) =>
    encodeRecord({
      ...ownership,
      memory,
      journal: asked.isTargeted ? last?.journal : journal.pages,
    }),
  );
  return { ...stackOutputsOf(cluster), [recordOutput]: record };
}

/** With memory to spare, V8 lets the heap grow to four times what is live before it collects. */
function collectGarbageSooner(): void {
  setFlagsFromString("--heap-growing-percent=30");
}
