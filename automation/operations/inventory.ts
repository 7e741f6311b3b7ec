import path from "node:path";
import { quote } from "shlex";
import { resolveUserPath } from "../../core/paths";
import { digest, mapValues, withoutUndefined } from "../../core/records";
import { parse } from "../../core/spec/parse";
import { oneOf } from "../../core/spec/values";
import type { Context } from "../context";
import type { Login } from "../../core/ssh/connect";
import { NodeShell } from "../engine/node-shell";
import { withWorkspace } from "../engine/workspace";
import {
  type HostVariables,
  type Inventory,
  type InventoryFormat,
  inventoryFormats,
} from "../inventory/formats";
import { groupsOf } from "../inventory/groups";
import { writePrivateFile } from "../private-file";
import { type ClusterOptions, runningCluster } from "./clusters";

export interface InventoryOptions extends ClusterOptions {
  /** @default "ini" */
  readonly format?: InventoryFormat | undefined;
  /** A folder to write the nodes' private keys and pinned host keys to, for Ansible to use. */
  readonly keys?: string | undefined;
}

export interface InventoryResult extends Inventory {
  /** The same, in the format that was asked for. */
  readonly text: string;
}

const formatSchema = oneOf(Object.keys(inventoryFormats) as [InventoryFormat]);

export async function inventory(
  context: Context,
  options: InventoryOptions,
): Promise<InventoryResult> {
  const format = parse(formatSchema, options.format ?? "ini", "The format");
  const { state, outputs } = await withWorkspace(context, (workspace) =>
    runningCluster(workspace, options.cluster),
  );
  const logins = mapValues(
    outputs.nodes,
    (_, name) => NodeShell.of(context, state, name).connection,
  );
  const keyVariables = options.keys
    ? writeKeys(resolveUserPath(process.cwd(), options.keys), logins)
    : {};
  const hosts = mapValues(outputs.nodes, (node, name) =>
    withoutUndefined({
      ansible_host: node.host,
      ansible_port: logins[name]?.port,
      ansible_user: logins[name]?.user,
      ...keyVariables[name],
      private_address: node.privateAddress,
      public_address: node.publicAddress,
    } as HostVariables),
  );
  const found = { hosts, groups: groupsOf(outputs.nodes) };
  return { ...found, text: inventoryFormats[format](found) };
}

/** Gives the variables with which each node uses the files. */
function writeKeys(folder: string, logins: Record<string, Login>): Record<string, object> {
  const knownHosts = path.join(folder, "k3span_known_hosts");
  const lines = Object.values(logins).map(
    ({ host, port = 22, hostKey }) => `${port === 22 ? host : `[${host}]:${port}`} ${hostKey}\n`,
  );
  writePrivateFile(knownHosts, lines.join(""));
  return mapValues(logins, ({ privateKey }) => {
    const file = privateKey && path.join(folder, `k3span_${digest(privateKey).slice(0, 8)}`);
    if (file) writePrivateFile(file, privateKey);
    return {
      ansible_ssh_private_key_file: file,
      // ssh takes this option for a list of files, unless it has quotes of its own.
      ansible_ssh_common_args: `-o ${quote(`UserKnownHostsFile="${knownHosts}"`)}`,
    };
  });
}
