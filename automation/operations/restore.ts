import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Backup } from "../../core/care/operation";
import { K3spanError } from "../../core/errors";
import { tokenPassword } from "../../core/k3s/config";
import { checkUpgrade } from "../../core/k3s/versions";
import { resolveUserPath } from "../../core/paths";
import type { Context } from "../context";
import {
  checkNodes,
  maintain,
  type MaintenanceOptions,
  type MaintenanceResult,
  newHostKeys,
  stepsFor,
  type TrustOptions,
} from "./maintenance";

export interface RestoreOptions extends MaintenanceOptions, TrustOptions {
  /** An archive that `backup` wrote. @default the data of the first server that stays */
  readonly file?: string | undefined;
  /** Nodes that are gone for good. They leave the cluster. */
  readonly without?: readonly string[] | undefined;
}

export async function restore(
  context: Context,
  options: RestoreOptions,
): Promise<MaintenanceResult> {
  const { without = [] } = options;
  const backup =
    options.file === undefined
      ? undefined
      : await readBackup(resolveUserPath(process.cwd(), options.file));
  return maintain(context, options, async (cluster) => {
    const { file, memory } = cluster.record;
    checkNodes(
      cluster,
      without.filter(
        (name) => !cluster.state.nodes.includes(name) && !cluster.record.removed.includes(name),
      ),
    );
    if (backup) {
      checkUpgrade(
        backup.release,
        memory.version.release,
        `${backup.file} is of k3s ${backup.release}`,
      );
      if (!backup.etcd && memory.etcd) {
        throw new K3spanError(
          "refused",
          `${backup.file} is of SQLite, and this cluster has etcd. Restore it to a cluster with one server and no ha, and add the others then.`,
        );
      }
      if ((file.k3s?.token ?? backup.token) !== backup.token) {
        throw new K3spanError(
          "refused",
          'The backup brings its own token. Delete k3s.token from the stack\'s file, and run "k3span up" first.',
        );
      }
    }
    const nodes = cluster.nodes.filter((name) => !without.includes(name));
    const hostKeys = await newHostKeys(context, cluster, nodes, options);
    const plan = [...stepsFor(nodes, "restore"), ...stepsFor(without, "uninstall")];
    return { operation: { kind: "restore", backup, hostKeys }, plan, remove: without, force: true };
  });
}

/** Reads the whole archive, so that a damaged one is found before any server is stopped. */
export async function readBackup(file: string): Promise<Backup & { readonly release: string }> {
  const tar = async (mode: string, ...members: string[]): Promise<string> =>
    (await promisify(execFile)("tar", [mode, file, ...members])).stdout.trim();
  try {
    const [names, token, release] = await Promise.all([
      tar("-tzf"),
      tar("-xzOf", "./token"),
      tar("-xzOf", "./version"),
    ]);
    const has = (name: string): boolean => names.split(/\r?\n/).includes(name);
    if (!has("./snapshot") && !has("./db/state.db")) throw new Error("it holds no datastore");
    return { file, token: tokenPassword(token), etcd: has("./snapshot"), release };
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new K3spanError(
      "invalid-input",
      `${file} is not a whole backup of k3span's: ${(stderr || message).trim().split("\n")[0]}`,
    );
  }
}
