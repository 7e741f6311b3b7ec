import type { Context } from "../../context";
import { deploySet } from "./deploy-set";
import { setName, type SetOptions, type SetResult } from "./manifest-sets";
import { type WorkloadOptions, workloadsOf } from "./workload-options";

export interface DeployManifestsOptions extends SetOptions, WorkloadOptions {
  /** The set's name. Deploying a set again prunes what has left it. @default the folder's name */
  readonly name?: string | undefined;
}

export async function deployManifests(
  context: Context,
  options: DeployManifestsOptions,
): Promise<SetResult> {
  const { spec, baseDir } = workloadsOf(options);
  return deploySet(context, options, setName(options), spec, baseDir);
}
