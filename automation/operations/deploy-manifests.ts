import { readManifests } from "../../core/manifests/read";
import type { Context } from "../context";
import { deploySet, setName, type SetOptions, type SetResult } from "./manifest-sets";

export interface DeployManifestsOptions extends SetOptions {
  readonly folder: string;
  /** The set's name. Deploying a set again prunes what has left it. @default the folder's name */
  readonly name?: string | undefined;
  /** Wait until the workloads' pods are ready. @default true */
  readonly wait?: boolean | undefined;
}

export async function deployManifests(
  context: Context,
  options: DeployManifestsOptions,
): Promise<SetResult> {
  const { folder: path, wait = true } = options;
  const manifests = readManifests([{ path, wait }], process.cwd());
  return deploySet(context, options, setName(options), manifests);
}
