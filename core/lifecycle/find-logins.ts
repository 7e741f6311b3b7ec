// What the spec leaves open of a new host's login comes from where `ssh HOST` takes it. The result is
// kept with the node as `foundSsh`, so that the cluster means the same on every machine from then on.
import { existsSync } from "node:fs";
import pLimit from "p-limit";
import { K3spanError, messageOf } from "../errors";
import { JumpHosts } from "../host/jump";
import { throttled } from "../host/throttle";
import { withoutUndefined } from "../objects";
import { inlineKeys } from "../spec/key-files";
import { withListedNodes } from "../spec/node-list";
import { check } from "../spec/parse";
import { defaults, type PlannedEdgeNode, plannedNodes } from "../spec/plan";
import { type EdgeNodeSpec, type FoundSsh, type Spec, specSchema } from "../spec/schema";
import { resolveAliases } from "../spec/ssh-aliases";
import { type ClientConfig, clientConfig, localUser, userConfigFile } from "../ssh/client-config";
import type { Endpoint } from "../ssh/connect";
import { firstHostKey } from "../ssh/first-contact";
import { type FoundLogin, tryLogins } from "../ssh/trial-login";
import type { ClusterMemory } from "../state/cluster-state";
import { type KeySources, withKeysUnlocked } from "./locked-keys";

export interface LoginSources extends KeySources {
  /** The running cluster's. Its nodes keep the logins that they have. */
  readonly stored: Spec | undefined;
  readonly memory: ClusterMemory | undefined;
  /** The cluster's `ssh`, if the spec has none. */
  readonly sharedSsh: Spec["ssh"];
  /** Look again for nodes that the cluster has. */
  readonly anew?: boolean | undefined;
  /** In a preview, which contacts no host. */
  readonly offline: boolean;
}

/** Takes and gives an unchecked spec. One that is not valid is left for its check to refuse. */
export async function withLoginsFound<T>(given: T, sources: LoginSources): Promise<T> {
  const { value: parsed } = check(specSchema, withListedNodes(given, sources.baseDir));
  if (!parsed) return given;
  const spec = await withKeysUnlocked(parsed, sources.stored, sources);
  const finder = new LoginFinder(spec.ssh ?? sources.sharedSsh, sources);
  const limit = pLimit(32);
  const entries = Object.entries(spec.nodes ?? {}).map(async ([name, node]) => {
    if (node.host === undefined || node.foundSsh) return [name, node] as const;
    const foundSsh = await limit(() => finder.find(name, node));
    return [name, withoutUndefined({ ...node, foundSsh })] as const;
  });
  return {
    ...spec,
    ...(spec.nodes && { nodes: Object.fromEntries(await Promise.all(entries)) }),
  } as T;
}

class LoginFinder {
  private readonly jumpHosts: JumpHosts;
  private readonly copiedKeys = new Set<string>();
  private readonly jumpLogins = new Map<string, Promise<FoundLogin>>();

  constructor(
    private readonly sharedSsh: Spec["ssh"],
    private readonly sources: LoginSources,
  ) {
    this.jumpHosts = new JumpHosts(sources.memory);
  }

  async find(name: string, node: EdgeNodeSpec): Promise<FoundSsh | undefined> {
    const { stored, anew, offline } = this.sources;
    const was = anew ? undefined : stored?.nodes?.[name];
    if (was && (was.host === node.host || !was.foundSsh)) return was.foundSsh;
    const given = { ...this.sharedSsh, ...node.ssh };
    const { key, keyPath, keyEnv, password, agentKey } = given;
    const hasCredentials = [key, keyPath, keyEnv, password, agentKey].some(Boolean);
    if (hasCredentials && !existsSync(userConfigFile())) return undefined;
    const plan = this.plan(name, node);
    // An alias is stored as the address that it stands for.
    if (!plan || was?.host === plan.host) return was?.foundSsh;

    const config = configOf(name, node.host, given);
    const way: FoundSsh = withoutUndefined({
      user: given.user ? undefined : config.user,
      port: given.port ? undefined : config.port,
      knownHosts: config.knownHosts,
      jump: given.jump === undefined ? await this.jumpFor(plan, config.jump) : undefined,
    });
    const login =
      hasCredentials || offline
        ? {}
        : await this.loginFor(name, { ...node, foundSsh: way }, config);
    const found = { ...way, ...login };
    return Object.keys(found).length > 0 ? found : undefined;
  }

  private async loginFor(
    name: string,
    node: EdgeNodeSpec,
    config: ClientConfig,
  ): Promise<FoundLogin> {
    const plan = this.plan(name, node) as PlannedEdgeNode;
    const { user, port, key, hostKey } = plan.ssh;
    const isUserGiven = (node.ssh?.user ?? this.sharedSsh?.user) !== undefined;
    const users = isUserGiven ? [user] : [config.user, defaults.ssh.user, localUser()];
    const proxy = await this.jumpHosts.loginFor(plan)?.catch(() => undefined);
    const login = await this.tryAt(name, { host: plan.host, port, proxy }, users, config, hostKey);
    // An alias's own key is read anew by each update.
    if (login.key === undefined || login.key === key)
      return withoutUndefined({ ...login, key: undefined });
    if (!this.copiedKeys.has(login.key))
      this.sources.warn(
        `node ${name}: logs in with one of ssh's key files, which is copied into the encrypted state.`,
      );
    this.copiedKeys.add(login.key);
    return login;
  }

  /** Undefined if the node is not valid. */
  private plan(name: string, node: EdgeNodeSpec): PlannedEdgeNode | undefined {
    const withHost = resolveAliases({ ssh: this.sharedSsh, nodes: { [name]: node } });
    const withKeys = inlineKeys(withHost.spec, this.sources.baseDir);
    const isValid = withHost.problems.length + withKeys.problems.length === 0;
    return isValid ? (plannedNodes(withKeys.spec)[0] as PlannedEdgeNode) : undefined;
  }

  /** The spec's jump host goes by the node's login. Only one that ssh's config names has a login to find. */
  private async jumpFor(
    plan: PlannedEdgeNode,
    target: ClientConfig["jump"],
  ): Promise<FoundSsh["jump"]> {
    if (!target) return undefined;
    const config = configOf(plan.name, target.host, target);
    const endpoint = {
      host: config.hostName ?? target.host,
      port: config.port ?? defaults.ssh.port,
    };
    const jump = withoutUndefined({
      ...endpoint,
      user: config.user,
      knownHosts: config.knownHosts,
    });
    if (this.sources.offline) return jump;
    const users = config.user ? [config.user] : [plan.ssh.user, localUser()];
    const id = JSON.stringify([endpoint, users]);
    const login =
      this.jumpLogins.get(id) ?? this.tryAt(`${plan.name}'s jump host`, endpoint, users, config);
    this.jumpLogins.set(id, login);
    // Where none of ssh's identities is let in, the node's own key may be.
    return {
      ...jump,
      ...(await login.catch((error: unknown) =>
        plan.ssh.key ? {} : Promise.reject(error as Error),
      )),
    };
  }

  /** Empty if the host does not answer, which the update then says in its own place. */
  private tryAt(
    node: string,
    endpoint: Endpoint & { port: number },
    users: (string | undefined)[],
    config: ClientConfig,
    givenKey?: string,
  ): Promise<FoundLogin> {
    return throttled(endpoint.proxy, async () => {
      const contact = {
        ...endpoint,
        node,
        isNew: false,
        knownHosts: config.knownHosts,
        acceptsRsa: true,
      };
      const hostKey = givenKey ?? (await firstHostKey(contact).catch(() => undefined));
      if (!hostKey) return {};
      const candidates = [...new Set(users.flatMap((user) => user ?? []))];
      return tryLogins(node, { ...endpoint, hostKey }, candidates, config, this.sources);
    });
  }
}

function configOf(
  node: string,
  host: string,
  { user, port }: Pick<FoundSsh, "user" | "port">,
): ClientConfig {
  try {
    return clientConfig(host, { user, port });
  } catch (error) {
    throw new K3spanError("invalid-input", `node ${node}: ${messageOf(error)}`);
  }
}
