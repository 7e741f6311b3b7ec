export type { LocalVolume } from "../core/lifecycle/holdings";
export type { SkippedNode, StepName, ValueChange } from "../core/lifecycle/node-plan";
export { type ErrorCode, K3spanError } from "../core/errors";
export type { KubeObject } from "../core/manifests/object";
export type { Check } from "../core/network/findings";
export type { ClusterOutputs, NodeInfo } from "../core/state/outputs";
export { ClusterManager } from "./cluster-manager";
export type { AddFlatOptions, AddFlatResult, FlatOutputs } from "./compat/add-flat";
export type { CallOptions, ManagerOptions, Progress } from "./context";
export type { Repair, WholeCopy } from "./engine/damage";
export type { PrunedStack } from "./engine/history";
export type { LockHolder } from "./engine/lock-note";
export type { FieldChange } from "./engine/field-changes";
export type { Changes, ObjectChanges } from "./engine/changes";
export type { Inventory, InventoryFormat } from "./inventory/formats";
export type {
  AddNodeOptions,
  AddNodeResult,
  AddNodesOptions,
  AddNodesResult,
  NewNode,
} from "./operations/nodes/add-node";
export type { CheckResult } from "./operations/inspect/check";
export type { ClusterOptions, ClusterSummary } from "./operations/cluster/clusters";
export type { DeployManifestsOptions } from "./operations/workloads/deploy-manifests";
export type { DestroyOptions, DestroyResult } from "./operations/cluster/destroy";
export type { EnvOptions, EnvResult } from "./operations/cluster/env";
export type { ExportResult } from "./operations/cluster/export";
export type { InitOptions, InitResult } from "./operations/cluster/init";
export type { InventoryOptions, InventoryResult } from "./operations/inspect/inventory";
export type { SaveKubeconfigOptions, SaveKubeconfigResult } from "./operations/inspect/kubeconfig";
export type { ListedCluster, ListOptions, ListResult } from "./operations/inspect/list";
export type { LogsOptions, LogsResult } from "./operations/inspect/logs";
export type { SetResult } from "./operations/workloads/manifest-sets";
export type { PruneHistoryOptions, PruneHistoryResult } from "./operations/cluster/prune-history";
export type { RecoverStateOptions, RecoverStateResult } from "./operations/cluster/recover-state";
export type {
  RegistryLogin,
  RegistrySecretsOptions,
  RegistrySecretsResult,
} from "./operations/workloads/registry-secrets";
export type { RemoteOptions, RemoteResult } from "./operations/cluster/remote";
export type { RemoveManifestsOptions } from "./operations/workloads/remove-manifests";
export type { RemoveNodeOptions, RemoveNodeResult } from "./operations/nodes/remove-node";
export type { RenderOptions } from "./operations/workloads/render";
export type { WorkloadOptions } from "./operations/workloads/workload-options";
export type { SshOptions, SshResult } from "./operations/inspect/ssh";
export type { NodeStatus, StatusResult } from "./operations/inspect/status";
export type { UnlockOptions, UnlockResult } from "./operations/cluster/unlock";
export type { UpOptions, UpResult } from "./operations/cluster/up";
export type { Action, NodeOutcome, PlannedStep } from "./plan";
export type { OpenWork, Unfinished } from "./status/unfinished";
export type { Finding, NodeState } from "./status/judge";
export type { DataLossOptions, ForceOptions, NotCleaned } from "./engine/force";
export type { BackupOptions, BackupResult } from "./operations/maintenance/backup";
export type { MaintenanceOptions, MaintenanceResult } from "./operations/maintenance/maintenance";
export type { RepairOptions } from "./operations/maintenance/repair";
export type { ReplaceOptions } from "./operations/maintenance/replace";
export type { RestoreOptions } from "./operations/maintenance/restore";
export type { UpgradeOptions } from "./operations/maintenance/upgrade";
export type { Grant, UserGrant, UserRole } from "../core/kube/users";
export type {
  GrantUserOptions,
  GrantUserResult,
  RevokeUserOptions,
  RevokeUserResult,
  UsersResult,
} from "./operations/access/users";
export type { DefaultCluster } from "./operations/cluster/default-cluster";
export type { ExecOptions, ExecResult, NodeChoice, NodeRun } from "./operations/inspect/exec";
export type { HistoryEntry, HistoryOptions, HistoryResult } from "./operations/inspect/history";
export type { AdoptOptions, AdoptResult } from "./operations/adoption/adopt";
export type { Unmanaged } from "./operations/adoption/discover";
export type { ReleaseOptions } from "./operations/adoption/release";
export type {
  DrainOptions,
  HostTaskResult,
  PatchOptions,
  UncordonOptions,
} from "./operations/maintenance/host-tasks";
export type { RotateSshKeyOptions } from "./operations/maintenance/rotate-ssh-key";
export type { UnprotectOptions, UnprotectResult } from "./operations/nodes/unprotect";
export type { OpenTunnel, TunnelOptions } from "./operations/access/tunnel";
export type { Decision } from "../core/pools/announcer";
export type { AutoscaleOptions, AutoscaleResult } from "./operations/pools/autoscale";
export type { ScaleOptions, ScaleResult } from "./operations/pools/scale";
