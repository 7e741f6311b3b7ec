import { K3spanError } from "../core/errors";
import type { KubeObject } from "../core/manifests/object";
import { withoutUndefined } from "../core/objects";
import { withProviderAgent } from "../core/ssh/provider-agent";
import { stackFileSchema } from "../core/state/json-schema";
import type { ClusterOutputs } from "../core/state/outputs";
import { addFlat, type AddFlatOptions, type AddFlatResult } from "./compat/add-flat";
import { type CallOptions, type Context, createContext, type ManagerOptions } from "./context";
import { describeCall } from "./engine/update-message";
import { refuseUserProject } from "./engine/user-stack";
import { adopt, type AdoptOptions, type AdoptResult } from "./operations/adoption/adopt";
import { release, type ReleaseOptions } from "./operations/adoption/release";
import {
  drain,
  type DrainOptions,
  type HostTaskResult,
  patch,
  type PatchOptions,
  uncordon,
  type UncordonOptions,
} from "./operations/maintenance/host-tasks";
import { rotateSshKey, type RotateSshKeyOptions } from "./operations/maintenance/rotate-ssh-key";
import {
  addNode,
  type AddNodeOptions,
  type AddNodeResult,
  addNodes,
  type AddNodesOptions,
  type AddNodesResult,
} from "./operations/nodes/add-node";
import { backup, type BackupOptions, type BackupResult } from "./operations/maintenance/backup";
import { check, type CheckResult } from "./operations/inspect/check";
import { type ClusterOptions, outputs } from "./operations/cluster/clusters";
import {
  unprotect,
  type UnprotectOptions,
  type UnprotectResult,
} from "./operations/nodes/unprotect";
import {
  deployManifests,
  type DeployManifestsOptions,
} from "./operations/workloads/deploy-manifests";
import { type DefaultCluster, defaultCluster } from "./operations/cluster/default-cluster";
import { destroy, type DestroyOptions, type DestroyResult } from "./operations/cluster/destroy";
import { env, type EnvOptions, type EnvResult } from "./operations/cluster/env";
import { exec, type ExecOptions, type ExecResult } from "./operations/inspect/exec";
import { history, type HistoryOptions, type HistoryResult } from "./operations/inspect/history";
import { exportCluster, type ExportResult } from "./operations/cluster/export";
import { init, type InitOptions, type InitResult } from "./operations/cluster/init";
import {
  inventory,
  type InventoryOptions,
  type InventoryResult,
} from "./operations/inspect/inventory";
import {
  kubeconfig,
  saveKubeconfig,
  type SaveKubeconfigOptions,
  type SaveKubeconfigResult,
} from "./operations/inspect/kubeconfig";
import { list, type ListOptions, type ListResult } from "./operations/inspect/list";
import { logs, type LogsOptions, type LogsResult } from "./operations/inspect/logs";
import type { MaintenanceOptions, MaintenanceResult } from "./operations/maintenance/maintenance";
import type { SetResult } from "./operations/workloads/manifest-sets";
import {
  pruneHistory,
  type PruneHistoryOptions,
  type PruneHistoryResult,
} from "./operations/cluster/prune-history";
import {
  recoverState,
  type RecoverStateOptions,
  type RecoverStateResult,
} from "./operations/cluster/recover-state";
import {
  createRegistrySecrets,
  type RegistrySecretsOptions,
  type RegistrySecretsResult,
} from "./operations/workloads/registry-secrets";
import type { RemoteOptions, RemoteResult } from "./operations/cluster/remote";
import {
  removeManifests,
  type RemoveManifestsOptions,
} from "./operations/workloads/remove-manifests";
import {
  removeNode,
  type RemoveNodeOptions,
  type RemoveNodeResult,
} from "./operations/nodes/remove-node";
import { render, type RenderOptions } from "./operations/workloads/render";
import { repair, type RepairOptions } from "./operations/maintenance/repair";
import { replace, type ReplaceOptions } from "./operations/maintenance/replace";
import { restore, type RestoreOptions } from "./operations/maintenance/restore";
import { rotateCerts, rotateToken } from "./operations/maintenance/rotate";
import { ssh, type SshOptions, type SshResult } from "./operations/inspect/ssh";
import { status, type StatusResult } from "./operations/inspect/status";
import { unlock, type UnlockOptions, type UnlockResult } from "./operations/cluster/unlock";
import { up, type UpOptions, type UpResult } from "./operations/cluster/up";
import { upgrade, type UpgradeOptions } from "./operations/maintenance/upgrade";
import {
  grantUser,
  type GrantUserOptions,
  type GrantUserResult,
  revokeUser,
  type RevokeUserOptions,
  type RevokeUserResult,
  users,
  type UsersResult,
} from "./operations/access/users";
import {
  autoscale,
  type AutoscaleOptions,
  type AutoscaleResult,
} from "./operations/pools/autoscale";
import { scale, type ScaleOptions, type ScaleResult } from "./operations/pools/scale";
import { tunnel, type TunnelOptions } from "./operations/access/tunnel";

/** These also work on a stack of the user's own program. */
const readers = new Set<unknown>([
  status,
  kubeconfig,
  saveKubeconfig,
  ssh,
  logs,
  backup,
  list,
  outputs,
  defaultCluster,
  exec,
  history,
  grantUser,
  users,
  revokeUser,
  tunnel,
  env,
]);

/** Operates the clusters of one Pulumi backend. Its methods reject with a K3spanError. */
export class ClusterManager {
  private readonly context: Context;

  constructor(options: ManagerOptions = {}) {
    this.context = createContext(options);
  }

  /** Adds a node, or a group by `count`, and waits until it is Ready. A master founds its cluster. */
  addNode(options: AddNodeOptions & CallOptions): Promise<AddNodeResult> {
    return this.call<AddNodeOptions, AddNodeResult>(addNode, options);
  }

  /** Adds several nodes in one update. */
  addNodes(options: AddNodesOptions & CallOptions): Promise<AddNodesResult> {
    return this.call(addNodes, options);
  }

  /** Adds the nodes of a request in cluster-builder's form, and answers with its outputs too. */
  addFlat(options: AddFlatOptions & CallOptions): Promise<AddFlatResult> {
    return this.call(addFlat, options);
  }

  /** Drains nodes that `addNode` added, takes them out of the cluster and uninstalls them. */
  removeNode(options: RemoveNodeOptions & CallOptions): Promise<RemoveNodeResult> {
    return this.call(removeNode, options);
  }

  /** Gives a pool this many members. */
  scale(options: ScaleOptions & CallOptions): Promise<ScaleResult> {
    return this.call(scale, options);
  }

  /** Grows and shrinks the pools by demand: for one pass, or until `signal` stops it. */
  autoscale(options: AutoscaleOptions & CallOptions): Promise<AutoscaleResult> {
    return this.call(autoscale, options);
  }

  /** The final objects of a folder, after templates, patches and hooks. It needs no cluster. */
  render(options: RenderOptions & CallOptions): Promise<KubeObject[]> {
    return this.call<RenderOptions, KubeObject[]>(
      (context, given) => render(context.report, () => context, given),
      options,
    );
  }

  /** Applies a folder of manifests, or a config of workloads, as a named set. */
  deployManifests(options: DeployManifestsOptions & CallOptions): Promise<SetResult> {
    return this.call(deployManifests, options);
  }

  /** Deletes the objects that a set made. */
  removeManifests(options: RemoveManifestsOptions & CallOptions): Promise<SetResult> {
    return this.call(removeManifests, options);
  }

  /** Keeps a namespace's image pull secrets, as the set `regcred-NAMESPACE`. */
  createRegistrySecrets(
    options: RegistrySecretsOptions & CallOptions,
  ): Promise<RegistrySecretsResult> {
    return this.call(createRegistrySecrets, options);
  }

  /** Applies the cluster's stack file, as `pulumi up` does. */
  up(options: UpOptions & CallOptions): Promise<UpResult> {
    return this.call(up, options);
  }

  /** Deletes the cluster's manifest sets and machines, and uninstalls k3s from its edge hosts. */
  destroy(options: DestroyOptions & CallOptions): Promise<DestroyResult> {
    return this.call(destroy, options);
  }

  /** Moves the cluster to a newer k3s: servers in turn, then workers, each drained. */
  upgrade(options: UpgradeOptions & CallOptions): Promise<MaintenanceResult> {
    return this.call(upgrade, options);
  }

  /** Reinstalls what is missing on nodes, and restarts their k3s. */
  repair(options: RepairOptions & CallOptions): Promise<MaintenanceResult> {
    return this.call(repair, options);
  }

  /** Drains a node and swaps its machine for a new one. */
  replace(options: ReplaceOptions & CallOptions): Promise<MaintenanceResult> {
    return this.call(replace, options);
  }

  /** Saves the datastore and the token to one archive. */
  backup(options: BackupOptions & CallOptions): Promise<BackupResult> {
    return this.call(backup, options);
  }

  /** Brings the cluster back from a backup, or from a lost quorum. */
  restore(options: RestoreOptions & CallOptions): Promise<MaintenanceResult> {
    return this.call(restore, options);
  }

  /** Replaces the servers' and the workers' tokens. */
  rotateToken(options: MaintenanceOptions & CallOptions): Promise<MaintenanceResult> {
    return this.call(rotateToken, options);
  }

  /** Renews the nodes' certificates and the stored kubeconfig. */
  rotateCerts(options: MaintenanceOptions & CallOptions): Promise<MaintenanceResult> {
    return this.call(rotateCerts, options);
  }

  /** Moves every host to another SSH key. */
  rotateSshKey(options: RotateSshKeyOptions & CallOptions): Promise<HostTaskResult> {
    return this.call(rotateSshKey, options);
  }

  /** Empties nodes, and keeps them out of service until `uncordon`. */
  drain(options: DrainOptions & CallOptions): Promise<HostTaskResult> {
    return this.call(drain, options);
  }

  /** Puts nodes back into service. */
  uncordon(options: UncordonOptions & CallOptions): Promise<HostTaskResult> {
    return this.call(uncordon, options);
  }

  /** Updates the hosts' packages and reboots those that need it: servers in turn, then workers, each drained. */
  patch(options: PatchOptions & CallOptions): Promise<HostTaskResult> {
    return this.call(patch, options);
  }

  /** Takes over a k3s cluster that runs already, and restarts nothing. */
  adopt(options: AdoptOptions & CallOptions): Promise<AdoptResult> {
    return this.call(adopt, options);
  }

  /** Lets added and adopted nodes be removed, and their cluster destroyed. */
  unprotect(options: UnprotectOptions & CallOptions): Promise<UnprotectResult> {
    return this.call(unprotect, options);
  }

  /** Hands a cluster back, running, and deletes its stack. */
  release(options: ReleaseOptions & CallOptions): Promise<HostTaskResult> {
    return this.call(release, options);
  }

  /** Runs `up` or `destroy` on Pulumi Cloud Deployments. It uses the process's own login. */
  async remote(options: RemoteOptions & CallOptions): Promise<RemoteResult> {
    // It loads Pulumi's SDK, which other calls do later or never.
    const { remote } = await import("./operations/cluster/remote.js");
    return this.call(remote, options);
  }

  /** Clears the locks of callers that died elsewhere. */
  unlock(options: UnlockOptions & CallOptions): Promise<UnlockResult> {
    return this.call(unlock, options);
  }

  /** Brings back a file backend's last whole state, after a full disk or a power cut. */
  recoverState(options: RecoverStateOptions & CallOptions): Promise<RecoverStateResult> {
    return this.call(recoverState, options);
  }

  /** Deletes old updates from a self-managed backend's history. */
  pruneHistory(options: PruneHistoryOptions & CallOptions = {}): Promise<PruneHistoryResult> {
    return this.call(pruneHistory, options);
  }

  /** The backend's clusters, from their state alone. */
  list(options: ListOptions & CallOptions = {}): Promise<ListResult> {
    return this.call(list, options);
  }

  /** The cluster that commands take where none is named. */
  defaultCluster(options: CallOptions = {}): Promise<DefaultCluster> {
    return this.call(defaultCluster, options);
  }

  /** Who changed the cluster and its manifest sets, and how that ended. */
  history(options: HistoryOptions & CallOptions): Promise<HistoryResult> {
    return this.call(history, options);
  }

  /** Compares the cluster's spec with its machines and with Kubernetes. It changes nothing. */
  status(options: ClusterOptions & CallOptions): Promise<StatusResult> {
    return this.call(status, options);
  }

  /** Tries pods' traffic, DNS, the API and every APIService. It leaves nothing behind. */
  check(options: ClusterOptions & CallOptions): Promise<CheckResult> {
    return this.call(check, options);
  }

  /** The cluster's outputs, with its secrets. */
  outputs(options: ClusterOptions & CallOptions): Promise<ClusterOutputs> {
    return this.call(outputs, options);
  }

  /** The admin's kubeconfig, a secret. */
  kubeconfig(options: ClusterOptions & CallOptions): Promise<string> {
    return this.call(kubeconfig, options);
  }

  /** Writes the kubeconfig to a file that only its owner can read, or merges it into one. */
  saveKubeconfig(options: SaveKubeconfigOptions & CallOptions): Promise<SaveKubeconfigResult> {
    return this.call(saveKubeconfig, options);
  }

  /** Gives a user a role, in the place of any other, and a kubeconfig whose token expires. */
  grantUser(options: GrantUserOptions & CallOptions): Promise<GrantUserResult> {
    return this.call(grantUser, options);
  }

  /** Lends `use` a way to the API through a server's SSH, and gives its result. */
  tunnel<T>(options: TunnelOptions<T> & CallOptions): Promise<T> {
    return this.call(tunnel<T>, options);
  }

  /** The users that `grantUser` has let in. */
  users(options: ClusterOptions & CallOptions): Promise<UsersResult> {
    return this.call(users, options);
  }

  /** Ends a user's access, and all their tokens. */
  revokeUser(options: RevokeUserOptions & CallOptions): Promise<RevokeUserResult> {
    return this.call(revokeUser, options);
  }

  /** The nodes' groups, names and addresses, for Ansible or a shell. */
  inventory(options: InventoryOptions & CallOptions): Promise<InventoryResult> {
    return this.call(inventory, options);
  }

  /** The whole cluster, added nodes included, as a stack file. */
  export(options: ClusterOptions & CallOptions): Promise<ExportResult> {
    return this.call(exportCluster, options);
  }

  /** Runs a command or a shell on a node, as its login user. */
  ssh(options: SshOptions & CallOptions): Promise<SshResult> {
    return this.call(ssh, options);
  }

  /** Runs a command on many nodes side by side. A node that fails is in the result, and stops no other. */
  exec(options: ExecOptions & CallOptions): Promise<ExecResult> {
    return this.call(exec, options);
  }

  /** k3s's journal on a node. */
  logs(options: LogsOptions & CallOptions): Promise<LogsResult> {
    return this.call(logs, options);
  }

  /** Writes a project that can be committed, with a commented stack file to start from. */
  init(options: InitOptions & CallOptions): Promise<InitResult> {
    return this.call(init, options);
  }

  /** The JSON Schema of a stack file. */
  schema(): object {
    return stackFileSchema();
  }

  /** What plain `pulumi` needs to open the same state. */
  env(options: EnvOptions & CallOptions = {}): Promise<EnvResult> {
    return this.call(env, options);
  }

  private async call<Options, Result>(
    operation: (context: Context, options: Options) => Result | Promise<Result>,
    {
      lockTimeout,
      parallel,
      onProgress: report,
      signal,
      askPassphrase,
      ...options
    }: Options & CallOptions,
  ): Promise<Result> {
    const context = {
      ...this.context,
      ...withoutUndefined({ lockTimeout, parallel, report, signal, askPassphrase }),
      call: describeCall(operation.name, options),
    } as Context;
    try {
      context.signal?.throwIfAborted();
      if (!readers.has(operation)) refuseUserProject(context.project);
      return await withProviderAgent({ ...process.env, ...context.env }, async (agent) =>
        operation({ ...context, env: { ...context.env, ...agent } }, options as Options),
      );
    } catch (error) {
      if (!context.signal?.aborted || (error as K3spanError).code === "aborted") throw error;
      throw new K3spanError(
        "aborted",
        "Stopped. What was done is saved, and the same call resumes it.",
      );
    }
  }
}
