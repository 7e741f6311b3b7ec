import type { ClusterMemory } from "../state/cluster-state";
import { defaults, type PlannedNode, sshEndpoint } from "../spec/plan";
import type { Login } from "../ssh/connect";
import { firstHostKey } from "../ssh/first-contact";

/** The jump hosts of a cluster. Each one's key is learnt once, and then kept in memory. */
export class JumpHosts {
  /** By endpoint. */
  readonly keys: Record<string, string | Promise<string>>;

  /** @param offline in a preview, which contacts no host */
  constructor(
    memory: ClusterMemory | undefined,
    private readonly offline = false,
  ) {
    this.keys = { ...memory?.jumpKeys };
  }

  /** Undefined for a node that is reached directly, as the jump host itself is. */
  loginFor({ name, host: own, ssh }: PlannedNode): Promise<Login> | undefined {
    const { jump } = ssh;
    if (!jump) return undefined;
    const { host, port = defaults.ssh.port, user = ssh.user } = jump;
    if (host === own && port === ssh.port) return undefined;

    // The node's password is not for the jump host's eyes, but its key gives nothing away.
    const { key, passphrase, agentSocket } =
      jump.key || jump.password || jump.agentKey ? jump : ssh;
    const credentials = {
      user,
      password: jump.password,
      privateKey: key,
      privateKeyPassword: key && passphrase,
      agentSocketPath: agentSocket,
    };
    const endpoint = sshEndpoint(host, port);
    const learn = (): string | Promise<string> =>
      this.offline
        ? ""
        : firstHostKey({
            node: `${name}'s jump host`,
            host,
            port,
            isNew: false,
            credentials,
            knownHosts: jump.knownHosts,
          });
    const pin = (this.keys[endpoint] = jump.hostKey ?? this.keys[endpoint] ?? learn());
    return Promise.resolve(pin).then((hostKey) => ({ host, port, ...credentials, hostKey }));
  }
}
