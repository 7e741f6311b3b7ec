import { setTimeout as sleep } from "node:timers/promises";

/** A way that leads nowhere takes 15 s to fail, so the next does not wait for that. */
const headStartMs = 2000;

/**
 * Tries the ways in turn, without waiting for a silent one, and has the outcome of the first that opens.
 * If none does, it fails as the first one did.
 * @param attempt calls `claim` once its way is open. That ends the others, or throws if one was sooner
 */
export async function firstThatOpens<Way, T>(
  ways: readonly Way[],
  signal: AbortSignal | undefined,
  attempt: (way: Way, signal: AbortSignal, claim: () => void) => Promise<T>,
): Promise<T> {
  const controllers = ways.map(() => new AbortController());
  const attempts: Promise<T>[] = [];
  let winner = 0;

  for (const [index, own] of controllers.entries()) {
    if (own.signal.aborted) break;
    const claim = (): void => {
      own.signal.throwIfAborted();
      winner = index;
      for (const other of controllers) if (other !== own) other.abort();
    };
    const either = AbortSignal.any([own.signal, signal ?? []].flat());
    const running = attempt(ways[index] as Way, either, claim);
    attempts.push(running);
    await Promise.race([running.catch(() => undefined), sleep(headStartMs, 0, { ref: false })]);
  }
  await Promise.allSettled(attempts);
  return attempts[winner] as Promise<T>;
}
