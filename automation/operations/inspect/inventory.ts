import { resolveUserPath } from "../../../core/paths";
import { mapValues, withoutUndefined } from "../../../core/objects";
import { parse } from "../../../core/spec/parse";
import { oneOf } from "../../../core/values/schemas";
import type { Context } from "../../context";
import { NodeShell } from "../../engine/node-shell";
import { withWorkspace } from "../../engine/workspace";
import {
  type HostVariables,
  type Inventory,
  type InventoryFormat,
  inventoryFormats,
} from "../../inventory/formats";
import { groupsOf } from "../../inventory/groups";
import { sshAccess } from "../../inventory/ssh-access";
import { type ClusterOptions, runningCluster } from "../cluster/clusters";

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
  const folder = options.keys ? resolveUserPath(process.cwd(), options.keys) : undefined;
  const access = sshAccess(logins, folder);
  const hosts = mapValues(outputs.nodes, (node, name) =>
    withoutUndefined({
      ansible_host: node.host,
      ansible_port: logins[name]?.port,
      ansible_user: logins[name]?.user,
      ...access[name],
      private_address: node.privateAddress,
      public_address: node.publicAddress,
    } as HostVariables),
  );
  const found = { hosts, groups: groupsOf(outputs.nodes) };
  return { ...found, text: inventoryFormats[format](found) };
}
