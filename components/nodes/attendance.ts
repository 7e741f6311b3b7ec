// Whether a worker is passed over because it is away, and what it is left with.
import { RemoteShell } from "../../core/host/runner";
import { type KeptScript, scriptData } from "../../core/host/script";
import { throttled } from "../../core/host/throttle";
import { shortDigest } from "../../core/objects";
import type { Login } from "../../core/ssh/connect";
import type { NodeMemory } from "../../core/state/cluster-state";
import { fewKeyExchanges } from "./pinned-connection";
import type { CommandInputs } from "./node-command";

export interface Attended extends Pick<NodeMemory, "behind" | "applied"> {
  readonly isAway: boolean;
}

/** After so long, a host that answered is asked again. */
const answerHoldsMs = 5000;

export class Attendance {
  /** Why its host does not answer, once it is being passed over. */
  absence: string | undefined;
  private readonly wanted: Partial<Record<KeptScript, CommandInputs>> = {};
  private answeredAt = 0;

  /** @param applied what the record says that its Commands have, unless that may be out of date */
  constructor(
    private readonly node: string,
    private readonly applied: Promise<NodeMemory["applied"]>,
  ) {}

  /** Whether the engine may run the Command. A host is left alone unless it may. */
  async mayChange(command: KeptScript, wanted: CommandInputs | undefined): Promise<boolean> {
    this.wanted[command] = wanted;
    const applied = await this.applied;
    const isSame = (part: KeptScript): boolean =>
      applied !== undefined && applied[part] === this.digestOf(part);
    // The service takes its login from the host.
    return !isSame(command) || !isSame("host");
  }

  /** Asks the host, and passes it over for the rest of the update if it does not answer. */
  async isAway(login: Login | undefined): Promise<boolean> {
    if (!this.absence && login && Date.now() - this.answeredAt > answerHoldsMs) {
      this.absence = await silenceOf(this.node, login);
      this.answeredAt = Date.now();
    }
    return this.absence !== undefined;
  }

  /** @param stored the stdin that each Command has now; a preview may not know it */
  outcome(stored: Partial<Record<KeptScript, string>>): Attended {
    const lacks = (part: KeptScript): boolean =>
      stored[part] !== undefined && stored[part] !== (this.wanted[part]?.stdin ?? stored[part]);
    const isAway = this.absence !== undefined;
    if (stored.service && (lacks("host") || lacks("service")))
      return { isAway, behind: { release: scriptData(stored.service).version ?? "" } };
    const [host, service] = [this.digestOf("host"), this.digestOf("service")];
    // A login that has changed does not show in stdin.
    return { isAway, applied: host && service && !isAway ? { host, service } : undefined };
  }

  private digestOf(command: KeptScript): string | undefined {
    const wanted = this.wanted[command];
    return wanted && shortDigest(command === "host" ? JSON.stringify(wanted) : wanted.stdin);
  }
}

export function silenceOf(node: string, login: Login): Promise<string | undefined> {
  const ask = (): Promise<string | undefined> =>
    fewKeyExchanges(() => new RemoteShell({}, node, login).silence());
  return throttled(login.proxy, ask);
}
