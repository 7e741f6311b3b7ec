// Takes over a cluster that runs already, and restarts nothing.
import pLimit from "p-limit";
import { type Installation, takeOverData } from "../../../core/adoption/installation";
import { addressesOf } from "../../../core/adoption/settings";
import { installData } from "../../../core/host/node-data";
import {
  configText,
  dataDir,
  kubeconfigPath,
  ownerLabel,
  renderConfig,
} from "../../../core/k3s/config";
import type { Role } from "../../../core/k3s/types";
import { hostSettingsOf } from "../../../core/lifecycle/host-settings";
import type { StepName } from "../../../core/lifecycle/node-plan";
import { runCalls } from "../../../core/lifecycle/roster-server";
import { fieldOf, filterEntries, mapValues } from "../../../core/objects";
import { allSettledOrThrow } from "../../../core/promises";
import { checkSpec } from "../../../core/spec/check";
import { type PlannedNode, plannedNodes } from "../../../core/spec/plan";
import { isAdopting, withAdoption } from "../../../core/state/adoption";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import { StackFile } from "../../../core/state/stack-file";
import { k3sVersion } from "../../../core/values/schemas";
import type { Context } from "../../context";
import { NodeLog } from "../../engine/node-log";
import { NodeShell } from "../../engine/node-shell";
import { followPlan } from "../../engine/own-steps";
import { stackFile } from "../../engine/project";
import { changeCluster } from "../../engine/recovery";
import { StackState } from "../../engine/state";
import { withWorkspace, Workspace } from "../../engine/workspace";
import type { NodeOutcome } from "../../plan";
import { checkClusterName, type ClusterOptions, type DryRunOptions } from "../cluster/clusters";
import { newBackupFile, saveBackup } from "../maintenance/backup";
import { applyNodeChange } from "../nodes/change-nodes";
import { describeAdoption } from "./describe";
import { discover, type Discovery, type Logins, type Reached, type Unmanaged } from "./discover";
import { refuseUnadoptable } from "./refusals";

export interface AdoptOptions extends ClusterOptions, DryRunOptions, Logins {
  /** A new file for the backup. @default `CLUSTER-TIME.tar.gz` in the current folder */
  readonly backupFile?: string | undefined;
}

export interface AdoptResult extends NodeOutcome {
  readonly clusterName: string;
  readonly k3sVersion: string;
  readonly datastore: "etcd" | "sqlite" | "external";
  /** The nodes that this call adopts, with the keys of k3s's config that each keeps beside the cluster's. */
  readonly nodes: Record<
    string,
    { readonly role: Role; readonly host: string; readonly keys: string[] }
  >;
  /** The keys that all servers share. */
  readonly keys: string[];
  /** The workers that stay as they are. The same call, repeated, takes up those that it can by then. */
  readonly unmanaged: Unmanaged[];
  /** Undefined in a dry run, for an external datastore, and when the stack has the cluster already. */
  readonly backupFile: string | undefined;
  readonly dryRun: boolean;
}

export function adopt(context: Context, options: AdoptOptions): Promise<AdoptResult> {
  const cluster = checkClusterName(options.cluster);
  const backupFile = newBackupFile({ cluster, file: options.backupFile });
  return withWorkspace(context, (workspace) =>
    changeCluster(
      workspace,
      options,
      () => workspace.state(cluster),
      (state) => adoptInto(workspace, state, { ...options, backupFile }),
    ),
  );
}

async function adoptInto(
  workspace: Workspace,
  state: StackState | undefined,
  options: AdoptOptions & { readonly backupFile: string },
): Promise<AdoptResult> {
  const { context } = workspace;
  const { cluster, dryRun = false } = options;
  const record = state?.record;
  const hasResources = (name: string): boolean => state?.partOf(name, "service") !== undefined;

  const discovery = await discover(context, state, options, hasResources);
  const { entry, reached, unmanaged } = discovery;
  await refuseUnadoptable(workspace, cluster, state, discovery);
  const described = await describeAdoption(discovery, record, {
    cluster,
    channel: channelInFile(context, cluster),
  });
  const dropped = unmanaged
    .map(({ node }) => node)
    .filter((name) => record?.memory.nodes[name]?.isAdopting);
  const adoption = { ...described, dropped };
  const adopted = withAdoption(record, adoption);
  checkSpec(combinedSpec(adopted), process.cwd(), { running: true });
  if (!record) warnOfCertificate(context, discovery, adopted);

  const datastore = datastoreOf(entry.installation);
  const takesBackup = !record && datastore !== "external";
  const nodeLog = new NodeLog();
  const runs = reached.map((host) => {
    const node = host.kubeNode.metadata.name;
    const isSaved = takesBackup && node === entry.installation.nodeName;
    const steps: StepName[] = isSaved ? ["back-up", "claim", "label"] : ["claim", "label"];
    return {
      ...host,
      name: node,
      run: followPlan(context, nodeLog, { node, action: "adopt", steps, changes: [] }),
    };
  });
  const result: AdoptResult = {
    clusterName: cluster,
    k3sVersion: entry.installation.release,
    datastore,
    nodes: mapValues(described.memory.nodes, ({ role, host }, name) => ({
      role,
      host,
      keys: Object.keys(
        filterEntries(described.found.nodes?.[name]?.config ?? {}, (it) => it !== null),
      ),
    })),
    keys: Object.keys(described.found.k3s?.config ?? {}),
    unmanaged,
    backupFile: takesBackup && !dryRun ? options.backupFile : undefined,
    ...nodeLog.outcome,
    dryRun,
  };
  if (dryRun || (reached.length === 0 && !isAdopting(record))) return result;

  const server = withServerData(entry);
  for (const { run } of runs)
    await run.run(["back-up"], () => saveBackup(server, options.backupFile));

  if (!state) await workspace.create(cluster);
  await workspace.updateOutputs(cluster, { kind: "adopt", adoption });

  const limit = pLimit(context.parallel ?? 32);
  await allSettledOrThrow(
    runs.map((host) => limit(() => host.run.run(["claim"], () => claim(host, host.name, adopted)))),
  );
  const label = `${ownerLabel}=${adopted.memory.clusterId}`;
  for (const { name: node, run } of runs)
    await run.run(["label"], () =>
      runCalls(server, [{ node, args: ["label", "--overwrite", "node", node, label] }]),
    );

  await workspace.whenFree(cluster, async () => {
    const recorded = await workspace.state(cluster);
    await applyNodeChange(context, workspace, cluster, recorded, { finishesAdoption: true });
  });
  return result;
}

function datastoreOf({ hasEtcd, config }: Installation): AdoptResult["datastore"] {
  return hasEtcd ? "etcd" : config["datastore-endpoint"] ? "external" : "sqlite";
}

/** For the scripts that otherwise take these from the state. */
function withServerData({ shell, installation: { config, release } }: Reached): NodeShell {
  return new NodeShell(shell.session, shell.node, shell.connection, {
    ...shell.data,
    unclaimed: true,
    config: renderConfig(config),
    version: release,
    data_dir: dataDir(config),
    kubeconfig: kubeconfigPath(config),
  });
}

async function claim(
  { shell, installation, kubeNode }: Discovery["reached"][number],
  name: string,
  record: ClusterRecord,
): Promise<void> {
  const spec = combinedSpec(record);
  const [node] = plannedNodes({
    ...spec,
    nodes: filterEntries(spec.nodes ?? {}, (_, it) => it === name),
  }) as [PlannedNode];
  const data = {
    ...installData(hostSettingsOf(node, spec, record.memory)),
    ...takeOverData(installation),
    addresses: addressesOf(kubeNode, "InternalIP").join(" "),
  };
  await shell.run("adopt", "claim", { data });
}

/** After a lost state, the next `up` must not take the file's channel for a new one, and upgrade. */
function channelInFile({ project }: Context, cluster: string): string | undefined {
  const { config } = new StackFile(stackFile(project, cluster));
  return k3sVersion.safeParse(fieldOf(config, "k3span:k3s", "version")).data;
}

function warnOfCertificate(
  { report }: Context,
  { reached }: Discovery,
  { memory }: ClusterRecord,
): void {
  const master = reached.find(({ kubeNode }) => kubeNode.metadata.name === memory.front);
  if (!master) return;
  const { node, kubeNode, installation } = master;
  const names = [
    ...(kubeNode.status.addresses ?? []).map(({ address }) => address),
    ...(configText(installation.config, "tls-san")?.split(",") ?? []),
  ];
  if (names.includes(node.host)) return;
  const step = `its certificate does not name ${node.host}, so the kubeconfig works only once k3span has restarted it, as "k3span repair ${memory.front}" does.`;
  report({ node: memory.front, step, state: "warning" });
}
