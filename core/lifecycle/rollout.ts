import type { Role } from "../spec/schema";

export interface Turn {
  /** Resolves when the node may be disturbed, and never if one before it has failed. */
  readonly begins: Promise<void>;
  readonly end: () => void;
}

/**
 * Lets servers go one at a time, and then workers a few at a time. It orders them by promises and
 * not by `dependsOn`, which would stay in state and keep a request from targeting one worker.
 */
export class Rollout {
  private servers: Promise<void> = Promise.resolve();
  /** Those of the servers that have run before, and the one that founds the cluster. */
  private standingServers: Promise<void> = Promise.resolve();
  private readonly lanes: Promise<void>[] = [];
  private scout: Promise<void> | undefined;

  constructor(private readonly maxUnavailable: number) {}

  /**
   * Servers must ask before workers.
   * @param isJoining whether it is a server that new workers can do without
   */
  turn(role: Role, isJoining = false): Turn {
    let end = (): void => undefined;
    const ended = new Promise<void>((resolve) => (end = resolve));
    const isFull = role === "worker" && this.lanes.length >= this.maxUnavailable;
    const begins = (isFull ? this.lanes.shift() : undefined) ?? this.servers;
    if (role === "worker") this.lanes.push(ended);
    else this.servers = ended;
    if (role !== "worker" && !isJoining) this.standingServers = ended;
    return { begins, end };
  }

  /**
   * For a worker that takes no other's place in the roll.
   * @param firstAlone whether the others wait until the first such worker is through
   */
  freeTurn(firstAlone = false): Turn {
    if (!firstAlone || this.scout)
      return { begins: this.scout ?? this.standingServers, end: () => undefined };
    let end = (): void => undefined;
    this.scout = new Promise((resolve) => (end = resolve));
    return { begins: this.standingServers, end };
  }

  /** Resolves when every turn so far has ended. */
  async finished(): Promise<void> {
    await Promise.all([this.servers, ...this.lanes]);
  }
}
