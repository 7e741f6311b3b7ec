// The running servers, for steps that go through Kubernetes.
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../errors";
import type { ScriptData } from "../host/script";
import { plannedNodes } from "../spec/plan";
import { RemoteShell } from "../host/runner";
import type { NodeShells } from "./shells";
import { withSingleLogin } from "../host/single-login";
import { retryFor } from "../retries";

interface ChoiceOptions {
  /** A server not to use. */
  readonly except?: string;
  /** For how many seconds to keep asking while none answers. @default 3 */
  readonly waitSeconds?: number;
}

interface Answers<Shell> {
  readonly live?: Shell;
  /** Those that were asked before it. */
  readonly down: { name: string; reason: string }[];
}

type Work = (server: RemoteShell) => Promise<unknown>;

const lookSeconds = 30;

/** The login's own limit would also end the work that follows. */
async function askApi(server: RemoteShell): Promise<void> {
  const isLate = sleep(lookSeconds * 1000, true, { ref: false });
  if ((await Promise.race([server.run("cluster", "look"), isLate])) === true)
    throw new K3spanError("unreachable", `node ${server.node}: no answer in ${lookSeconds}s`);
}

/**
 * Asks servers in turn until one's API works.
 * @param work is done on that one, in the same login
 */
export async function firstLive<Server extends { name: string }, Shell extends RemoteShell>(
  servers: readonly Server[],
  shellOf: (server: Server) => Shell | Promise<Shell>,
  work?: Work,
): Promise<Answers<Shell>> {
  const down = [];
  for (const server of servers) {
    let hasAnswered = false;
    try {
      const live = await shellOf(server);
      await withSingleLogin(live, 0, async (shell) => {
        await askApi(shell);
        hasAnswered = true;
        await work?.(shell);
      });
      return { live, down };
    } catch (error) {
      if (hasAnswered || !(error instanceof K3spanError)) throw error;
      down.push({ name: server.name, reason: error.message });
    }
  }
  return { down };
}

class NoLiveServer extends K3spanError {
  constructor(down: Answers<RemoteShell>["down"], except: string | undefined) {
    const heading = except
      ? 'No other server answers, so k3span cannot tell whether the cluster lives, and stops. Bring one back, or use "k3span restore".'
      : 'No server answers. Check that k3s runs there, and try again. If the servers are lost, use "k3span restore".';
    super("unreachable", heading + down.map(({ reason }) => `\n  - ${reason}`).join(""));
  }
}

export class Servers {
  /** In the order in which they are asked. */
  private readonly logins = new Map<string, () => Promise<RemoteShell>>();

  /** @param shells give the servers that stay from the last update, whose leader is asked first */
  constructor(shells?: NodeShells) {
    if (!shells) return;
    const { spec, memory } = shells;
    const staying = plannedNodes(spec)
      .filter(({ role, name }) => role !== "worker" && memory.nodes[name])
      .sort((a, b) => Number(b.name === memory.lead) - Number(a.name === memory.lead));
    for (const server of staying) this.logins.set(server.name, () => shells.of(server));
  }

  get count(): number {
    return this.logins.size;
  }

  /** A server that this update has come to, under the login that it has now. */
  add(name: string, login: () => Promise<RemoteShell>): void {
    this.logins.set(name, login);
  }

  /** Runs an action of cluster.sh on the first server that answers. */
  async run(action: string, data: ScriptData, options?: ChoiceOptions): Promise<void> {
    await this.live(options, (server) => server.run("cluster", action, { data }));
  }

  /** The first server that answers. */
  live({ except, waitSeconds = 3 }: ChoiceOptions = {}, work?: Work): Promise<RemoteShell> {
    const isPassing = (error: unknown): boolean => error instanceof NoLiveServer;
    const minAttempts = waitSeconds > 0 ? 2 : 1;
    return retryFor({ seconds: waitSeconds, pauseMs: 3000, minAttempts, isPassing }, async () => {
      const { live, down } = await this.firstLive(except, work);
      if (!live) throw new NoLiveServer(down, except);
      return live;
    });
  }

  firstLive(except?: string, work?: Work): Promise<Answers<RemoteShell>> {
    const servers = [...this.logins]
      .filter(([name]) => name !== except)
      .map(([name, login]) => ({ name, login }));
    // A step that asks may itself hold one of a jump host's places, so this waits for none.
    return firstLive(
      servers,
      async ({ login }) => {
        const { session, node, connection, data } = await login();
        return new RemoteShell(session, node, connection, data);
      },
      work,
    );
  }
}

/** A server whose API answers. Undefined for one that k3span did not build, and has no login on. */
export async function apiServer(
  shells: NodeShells,
  options?: ChoiceOptions,
): Promise<RemoteShell | undefined> {
  return shells.spec.join ? shells.ofForeignServer() : new Servers(shells).live(options);
}
