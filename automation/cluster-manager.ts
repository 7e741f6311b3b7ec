import type { ClusterOutputs } from "../core/stack/outputs";
import { type Context, createContext, type ManagerOptions } from "./context";
import { withWorkspace } from "./engine/workspace";
import { addNode, type AddNodeOptions, type AddNodeResult } from "./operations/add-node";
import { type ClusterOptions, runningCluster } from "./operations/clusters";
import {
  deployManifests,
  type DeployManifestsOptions,
  type DeployManifestsResult,
} from "./operations/deploy-manifests";
import { destroy, type DestroyOptions, type DestroyResult } from "./operations/destroy";
import { env, type EnvOptions, type EnvResult } from "./operations/env";
import {
  removeNode,
  type RemoveNodeOptions,
  type RemoveNodeResult,
} from "./operations/remove-node";
import { up, type UpOptions, type UpResult } from "./operations/up";

/** Operates the clusters of one Pulumi backend. Its methods reject with a K3spanError. */
export class ClusterManager {
  private readonly context: Context;

  constructor(options: ManagerOptions = {}) {
    this.context = createContext(options);
  }

  /** Adds a node and waits until it is Ready. A master founds its cluster. */
  addNode(options: AddNodeOptions): Promise<AddNodeResult> {
    return addNode(this.context, options);
  }

  /** Drains nodes that `addNode` added, takes them out of the cluster and uninstalls them. */
  removeNode(options: RemoveNodeOptions): Promise<RemoveNodeResult> {
    return removeNode(this.context, options);
  }

  /** Applies a folder of manifests as a named set. */
  deployManifests(options: DeployManifestsOptions): Promise<DeployManifestsResult> {
    return deployManifests(this.context, options);
  }

  /** Applies the cluster's stack file, as `pulumi up` does. */
  up(options: UpOptions): Promise<UpResult> {
    return up(this.context, options);
  }

  /** Deletes the cluster's manifest sets, and uninstalls k3s from all its hosts. */
  destroy(options: DestroyOptions): Promise<DestroyResult> {
    return destroy(this.context, options);
  }

  /** The cluster's outputs, with its secrets. */
  outputs({ cluster }: ClusterOptions): Promise<ClusterOutputs> {
    return withWorkspace(
      this.context,
      async (workspace) => (await runningCluster(workspace, cluster)).outputs,
    );
  }

  /** The admin's kubeconfig, a secret. */
  async kubeconfig(options: ClusterOptions): Promise<string> {
    return (await this.outputs(options)).kubeconfig;
  }

  /** What plain `pulumi` needs to open the same state. */
  env(options: EnvOptions = {}): Promise<EnvResult> {
    return env(this.context, options);
  }
}
