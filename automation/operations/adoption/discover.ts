// Finds a cluster's nodes from one of its servers, and logs in to each.
import pLimit from "p-limit";
import { z } from "zod";
import { type Installation, survey } from "../../../core/adoption/installation";
import { addressesOf } from "../../../core/adoption/settings";
import { K3spanError } from "../../../core/errors";
import { firstLogin } from "../../../core/host/first-login";
import { JumpHosts } from "../../../core/host/jump";
import { isReady, type KubeNode, listObjects } from "../../../core/host/query";
import { kubeconfigPath } from "../../../core/k3s/config";
import { withoutUndefined } from "../../../core/objects";
import { type PlannedNode, plannedNodes } from "../../../core/spec/plan";
import type { EdgeNodeSpec, NodeInput } from "../../../core/spec/schema";
import type { Context } from "../../context";
import { NodeShell } from "../../engine/node-shell";
import { StackState } from "../../engine/state";
import { nameFromHost } from "../../../core/values/host-names";
import { checkNodes } from "../maintenance/maintenance";
import { withLogins } from "../nodes/logins";
import { parse } from "../../../core/spec/parse";
import * as value from "../../../core/values/schemas";

type SshInput = NonNullable<Extract<NodeInput, { host: string }>["ssh"]>;

export interface Logins {
  /** The address or name at which SSH reaches one of its servers. */
  readonly host: string;
  /** The login of every host. @default what `ssh HOST` would use */
  readonly ssh?: SshInput | undefined;
  /** By node: an address or a login that differs. @default the Node's own addresses */
  readonly nodes?:
    | Readonly<
        Record<string, { readonly host?: string | undefined; readonly ssh?: SshInput | undefined }>
      >
    | undefined;
  /** Where a relative `ssh.keyPath` starts. @default the current folder */
  readonly baseDir?: string | undefined;
}

/** What is inside `ssh` is checked with each node. */
const loginsSchema = z.object({
  host: value.host,
  ssh: z.looseObject({}),
  nodes: z.record(
    z.string(),
    z.strictObject({ host: value.host.optional(), ssh: z.looseObject({}).optional() }),
  ),
});

/** A host that has let k3span in, and what runs there. */
export interface Reached {
  /** Its address and login, as the record will hold them. */
  readonly node: EdgeNodeSpec;
  readonly shell: NodeShell;
  readonly installation: Installation;
}

export interface Unmanaged {
  readonly node: string;
  readonly reason: string;
}

export interface Discovery {
  /** The server that was named. */
  readonly entry: Reached;
  /** Servers first. */
  readonly reached: (Reached & { readonly kubeNode: KubeNode })[];
  readonly unmanaged: Unmanaged[];
  readonly kubeNodes: readonly KubeNode[];
  readonly jumpHosts: JumpHosts;
}

export function isServerNode({ metadata }: KubeNode): boolean {
  return ["control-plane", "etcd"].some(
    (role) => metadata.labels?.[`node-role.kubernetes.io/${role}`],
  );
}

/** @param isKnown whether the stack has a node already, which is then left alone */
export async function discover(
  context: Context,
  state: StackState | undefined,
  { host, ssh = {}, nodes: own = {}, baseDir }: Logins,
  isKnown: (node: string) => boolean,
): Promise<Discovery> {
  const jumpHosts = new JumpHosts(state?.record?.memory);
  parse(loginsSchema, { host, ssh, nodes: own }, "The logins");

  async function reach(name: string, address: string, login: SshInput): Promise<Reached> {
    const request = { nodes: { [name]: { role: "worker", host: address, ssh: login } } };
    const spec = await withLogins(context, request, undefined, { baseDir });
    const [planned] = plannedNodes(spec) as [PlannedNode];
    const data = { node: name, sudo_password: planned.ssh.sudoPassword ?? planned.ssh.password };
    const shell = new NodeShell(context, name, await firstLogin(planned, jumpHosts), data);
    return { node: spec.nodes?.[name] as EdgeNodeSpec, shell, installation: await survey(shell) };
  }

  const entryLogin = Object.values(own).find((it) => it.host === host)?.ssh;
  const entry = await reach(nameFromHost("at", host), host, over(ssh, entryLogin));
  const { service, config, nodeName: entryName, authority, release } = entry.installation;
  if (service !== "k3s")
    throw new K3spanError("invalid-input", `${host} is a worker. Give a server's address.`);
  const [kubeNodes] = await listObjects<[KubeNode[]]>(
    entry.shell,
    ["nodes"],
    kubeconfigPath(config),
  );

  const names = kubeNodes.map(({ metadata }) => metadata.name);
  checkNodes({ nodes: names }, Object.keys(own));
  const entryNode = kubeNodes[names.indexOf(entryName)];
  const isInside = entryNode && addressesOf(entryNode, "InternalIP").includes(host);
  // The key has been read, and any passphrase asked for, once.
  const { key, passphrase, agentKey } = entry.node.ssh ?? {};
  const isSameKey = ssh.keyPath && !entryLogin;
  const shared = withoutUndefined({
    ...(isSameKey ? over(ssh, { key, passphrase, agentKey }) : ssh),
    hostKey: undefined,
  });

  async function reachNode(kubeNode: KubeNode): Promise<Reached> {
    const { name } = kubeNode.metadata;
    const refuse = (reason: string): never => {
      throw new K3spanError("refused", reason);
    };
    if (!value.nodeName.safeParse(name).success) refuse("its name has more than 63 characters.");
    if (!isReady(kubeNode)) refuse("it is not Ready.");

    const [inner, outer] = [
      addressesOf(kubeNode, "InternalIP"),
      addressesOf(kubeNode, "ExternalIP"),
    ];
    const given = own[name]?.host;
    const addresses = given
      ? [given]
      : [...new Set(isInside ? [...inner, ...outer] : [...outer, ...inner])];
    const attempt = async (address: string): Promise<Reached> => {
      const found =
        name === entryName ? entry : await reach(name, address, over(shared, own[name]?.ssh));
      const { installation: it } = found;
      if (it.nodeName !== name || it.authority !== authority)
        refuse(`${address} is another node's host.`);
      return found;
    };
    const found = await addresses.reduce<Promise<Reached>>(
      (earlier, address) => earlier.catch(() => attempt(address)),
      Promise.reject(new K3spanError("refused", "its Node has no address.")),
    );

    const other = [found.installation.release, kubeNode.status.nodeInfo?.kubeletVersion].find(
      (it) => it !== release,
    );
    if (other)
      refuse(`it has k3s ${other}, and the cluster ${release}. Bring them to one release.`);
    return found;
  }

  const limit = pLimit(context.parallel ?? 32);
  const unmanaged: Unmanaged[] = [];
  const looks = kubeNodes
    .filter(({ metadata }) => !isKnown(metadata.name))
    .sort((a, b) => Number(isServerNode(b)) - Number(isServerNode(a)))
    .map((kubeNode) =>
      limit(async () => {
        const { name } = kubeNode.metadata;
        try {
          return [{ ...(await reachNode(kubeNode)), kubeNode }];
        } catch (error) {
          if (!(error instanceof K3spanError)) throw error;
          unmanaged.push({ node: name, reason: error.message.replace(`node ${name}: `, "") });
          return [];
        }
      }),
    );
  const reached = (await Promise.all(looks)).flat();
  context.signal?.throwIfAborted();
  unmanaged.sort((a, b) => names.indexOf(a.node) - names.indexOf(b.node));
  return { entry, reached, unmanaged, kubeNodes, jumpHosts };
}

/** A login's own key takes the place of the shared one, however each is given. */
function over(shared: SshInput, own: SshInput = {}): SshInput {
  const { key, keyPath, keyEnv, agentKey, passphrase, ...rest } = shared;
  const hasKey = own.key ?? own.keyPath ?? own.keyEnv ?? own.agentKey;
  return withoutUndefined({ ...(hasKey ? rest : shared), ...own });
}
