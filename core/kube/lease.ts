// A Lease in kube-system, which one process holds at a time.
import { K3spanError } from "../errors";
import type { KubeObject } from "../manifests/object";
import type { KubeApi } from "./api";

const durationSeconds = 30;
const renewalMs = 5000;

interface LeaseSpec {
  readonly holderIdentity?: string;
  readonly leaseDurationSeconds?: number;
}

export interface Rival {
  readonly holder: string;
  /** Whether it has been seen to renew the Lease. Until then, it may be dead. */
  readonly isAlive: boolean;
}

export class Lease {
  /** Clocks differ, so a Lease has run out once this process has seen it unchanged for its duration. */
  private seen: { version: unknown; at: number; hasChanged: boolean } | undefined;
  private renewal: NodeJS.Timeout | undefined;
  /** Two renewals at once would each take the other for a rival. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly api: Pick<KubeApi, "get" | "write">,
    private readonly name: string,
    private readonly identity: string,
    private readonly clock: () => number = () => performance.now(),
  ) {}

  /** Takes or renews it, and keeps it from then on; or says who has it. */
  claim(): Promise<Rival | undefined> {
    return this.inTurn(async () => {
      const rival = await this.tryClaim();
      if (rival) this.stopRenewing();
      else this.renewal ??= setInterval(() => this.renew(), renewalMs).unref();
      return rival;
    });
  }

  /** Before each change, so that a holder that was cut off does not act beside its successor. */
  async confirm(): Promise<void> {
    const rival = await this.claim();
    if (rival)
      throw new K3spanError("busy", `${rival.holder} has taken over the Lease ${this.name}.`);
  }

  /** Lets the next holder start at once. If that fails, the Lease runs out. */
  async release(): Promise<void> {
    await this.inTurn(async () => {
      if (!this.renewal) return;
      this.stopRenewing();
      const live = await this.api.get(this.object());
      if (specOf(live).holderIdentity === this.identity) await this.api.write(this.object(live));
    }).catch(() => undefined);
  }

  /** A renewal that fails shows at the next `confirm`. */
  private renew(): void {
    this.inTurn(async () => {
      // It may have been released while this waited for its turn.
      if (this.renewal && (await this.tryClaim())) this.stopRenewing();
    }).catch(() => undefined);
  }

  private async tryClaim(): Promise<Rival | undefined> {
    const live = await this.api.get(this.object());
    const { holderIdentity: holder, leaseDurationSeconds = durationSeconds } = specOf(live);
    if (live && holder && holder !== this.identity) {
      const version = live.metadata.resourceVersion;
      const { seen } = this;
      if (!seen || seen.version !== version)
        this.seen = { version, at: this.clock(), hasChanged: seen !== undefined };
      const { at = 0, hasChanged = false } = this.seen ?? {};
      if (this.clock() - at < leaseDurationSeconds * 1000) return { holder, isAlive: hasChanged };
    }
    const written = await this.api.write(
      this.object(live, {
        holderIdentity: this.identity,
        leaseDurationSeconds: durationSeconds,
        // The API wants microseconds.
        renewTime: new Date().toISOString().replace("Z", "000Z"),
      }),
    );
    return written ? undefined : { holder: "another process", isAlive: true };
  }

  private object(live?: KubeObject, spec: object = {}): KubeObject {
    const { resourceVersion } = live?.metadata ?? { resourceVersion: undefined };
    const metadata = { name: this.name, namespace: "kube-system", resourceVersion };
    return { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata, spec };
  }

  private stopRenewing(): void {
    clearInterval(this.renewal);
    this.renewal = undefined;
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => undefined);
    return result;
  }
}

function specOf(lease: KubeObject | undefined): LeaseSpec {
  return lease?.spec ?? {};
}
