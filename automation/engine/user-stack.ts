// A stack of the user's own program, read as if k3span's program had made its cluster.
import { K3spanError } from "../../core/errors";
import { decodeExport, exportName, withinStack } from "../../core/state/exported-record";
import { resourceTypes, rootName } from "../../core/state/names";
import { recordOutput } from "../../core/state/record";
import type { Project } from "./project";
import { type Deployment, revealed, stackType, type StoredResource } from "./state";

/** Only the program that made a stack may update it: k3span's would delete all else that it holds. */
export function refuseUserProject({ dir, userProject }: Project): void {
  if (userProject === undefined) return;
  throw new K3spanError(
    "refused",
    `${dir} holds the Pulumi project "${userProject}", whose clusters k3span only reads: with status, ` +
      'history, kubeconfig, users, tunnel, ssh, exec, logs and backup. To change one, change that program and run "pulumi up" there.',
  );
}

/** The exported cluster's resources and outputs alone, under the names that k3span's program uses. */
export function exportedCluster(deployment: Deployment, stack: string): Deployment {
  const { resources = [], pending_operations: pending = [] } = deployment;
  const root = resources.find(({ type }) => type === stackType);
  const {
    resource: cluster,
    outputs,
    record,
  } = decodeExport(revealed(root?.outputs)[exportName], stack);

  // The state lists each parent before its children.
  const members = new Set<string | undefined>();
  for (const { urn, parent } of resources)
    if (withinStack(urn) === cluster || members.has(parent)) members.add(urn);
  const isMember = ({ urn, parent }: StoredResource): boolean =>
    members.has(urn) || members.has(parent);
  const [, ownName = ""] = typesAndName(cluster);
  const renamed = (resource: StoredResource): StoredResource => {
    const [types, name] = typesAndName(withinStack(resource.urn));
    const ownTypes = types.slice(types.indexOf(resourceTypes.cluster));
    const usualName = name.startsWith(ownName) ? rootName + name.slice(ownName.length) : name;
    return { ...resource, urn: `urn:pulumi:${stack}::k3span::${ownTypes}::${usualName}` };
  };
  return {
    ...deployment,
    resources: [
      { urn: root?.urn ?? "", type: stackType, outputs: { ...outputs, [recordOutput]: record } },
      ...resources.filter(isMember).map(renamed),
    ],
    pending_operations: pending
      .filter(({ resource }) => isMember(resource))
      .map((it) => ({ ...it, resource: renamed(it.resource) })),
  };
}

function typesAndName(resource: string): [string, string] {
  const [types = "", ...name] = resource.split("::");
  return [types, name.join("::")];
}
