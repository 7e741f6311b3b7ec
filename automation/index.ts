export type { LocalVolume } from "../core/care/holdings";
export { type ErrorCode, K3spanError } from "../core/errors";
export type { KubeObject } from "../core/manifests/object";
export type { Check } from "../core/network/findings";
export type { ClusterOutputs, NodeInfo } from "../core/stack/outputs";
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
} from "./operations/add-node";
export type { CheckResult } from "./operations/check";
export type { ClusterOptions, ClusterSummary } from "./operations/clusters";
export type { DeployManifestsOptions } from "./operations/deploy-manifests";
export type { DestroyOptions, DestroyResult } from "./operations/destroy";
export type { EnvOptions, EnvResult } from "./operations/env";
export type { ExportResult } from "./operations/export";
export type { InitOptions, InitResult } from "./operations/init";
export type { InventoryOptions, InventoryResult } from "./operations/inventory";
export type { SaveKubeconfigOptions, SaveKubeconfigResult } from "./operations/kubeconfig";
export type { ListedCluster, ListOptions, ListResult } from "./operations/list";
export type { LogsOptions, LogsResult } from "./operations/logs";
export type { SetResult } from "./operations/manifest-sets";
export type { PruneHistoryOptions, PruneHistoryResult } from "./operations/prune-history";
export type { RecoverStateOptions, RecoverStateResult } from "./operations/recover-state";
export type {
  RegistryLogin,
  RegistrySecretsOptions,
  RegistrySecretsResult,
} from "./operations/registry-secrets";
export type { RemoteOptions, RemoteResult } from "./operations/remote";
export type { RemoveManifestsOptions } from "./operations/remove-manifests";
export type { RemoveNodeOptions, RemoveNodeResult } from "./operations/remove-node";
export type { RenderOptions } from "./operations/render";
export type { WorkloadOptions } from "./operations/workload-options";
export type { SshOptions, SshResult } from "./operations/ssh";
export type { NodeStatus, StatusResult } from "./operations/status";
export type { UnlockOptions, UnlockResult } from "./operations/unlock";
export type { UpOptions, UpResult } from "./operations/up";
export type { Action, PlannedStep } from "./plan";
export type { Finding, NodeState } from "./status/judge";
export type { DataLossOptions, ForceOptions, NotCleaned } from "./engine/force";
export type { BackupOptions, BackupResult } from "./operations/backup";
export type { MaintenanceOptions, MaintenanceResult } from "./operations/maintenance";
export type { RepairOptions } from "./operations/repair";
export type { ReplaceOptions } from "./operations/replace";
export type { RestoreOptions } from "./operations/restore";
export type { UpgradeOptions } from "./operations/upgrade";
