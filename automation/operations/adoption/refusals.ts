// Why a cluster cannot be adopted. Each is found before anything is changed.
import { K3spanError, problemsError } from "../../../core/errors";
import { isRelease } from "../../../core/k3s/versions";
import { StackState } from "../../engine/state";
import { Workspace } from "../../engine/workspace";
import { clusterNames, readableStates } from "../cluster/clusters";
import { type Discovery, isServerNode } from "./discover";

export async function refuseUnadoptable(
  workspace: Workspace,
  cluster: string,
  state: StackState | undefined,
  { entry, reached, unmanaged, kubeNodes }: Discovery,
): Promise<void> {
  const refuse = (reason: string): never => {
    throw new K3spanError("refused", `Nothing was adopted: ${reason}`);
  };
  const { token, release, hasEtcd, config, nodeName } = entry.installation;
  const memory = state?.record?.memory;

  if (state && !memory && state.nodes.length > 0)
    refuse(`the stack ${cluster} holds a half-made cluster. Use another name.`);
  if (memory && !token.startsWith(`K10${memory.caHash}::`))
    refuse(
      `the stack ${cluster} holds another cluster, or only nodes that joined this one. Use another name.`,
    );
  if (memory && memory.version.release !== release)
    refuse(
      `the stack has k3s ${memory.version.release}, and ${nodeName} has ${release}. Finish the upgrade first.`,
    );
  if (!isRelease(release)) refuse(`${release} is none of k3s's releases.`);

  const servers = kubeNodes.filter(isServerNode).map(({ metadata }) => metadata.name);
  if (servers.length > 1 && !hasEtcd && config["datastore-endpoint"])
    refuse("several servers share an external datastore, and k3span joins servers by etcd.");
  const lacking = unmanaged.filter(({ node }) => servers.includes(node));
  if (lacking.length > 0) {
    const problems = lacking.map(({ node, reason }) => ({ path: node, message: reason }));
    throw problemsError(
      "refused",
      "Nothing was adopted: k3span needs every server. A file can give a node another host or login",
      problems,
    );
  }

  const claims = new Set(reached.flatMap(({ installation }) => installation.clusterId ?? []));
  claims.delete(memory?.clusterId ?? "");
  if (claims.size === 0) return;
  const others = (await clusterNames(workspace)).filter((name) => name !== cluster);
  for (const [name, other] of await readableStates(workspace, others)) {
    if (claims.has(other?.record?.memory.clusterId ?? ""))
      refuse(
        `cluster ${name} manages some of its hosts. Hand them back first, with "k3span release --cluster ${name}".`,
      );
  }
}
