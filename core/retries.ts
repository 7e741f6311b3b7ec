import { retry } from "es-toolkit/function";

export interface RetryOptions {
  /** No attempt that fails later than this is repeated. */
  readonly seconds: number;
  readonly pauseMs: number;
  /** So many are made however long they take. @default 1 */
  readonly minAttempts?: number;
  /** Whether another attempt may mend this error. @default any may be */
  readonly isPassing?: (error: unknown) => boolean;
}

/** Repeats `attempt` until it succeeds, or rejects with its last error. */
export function retryFor<T>(
  { seconds, pauseMs, minAttempts = 1, isPassing = () => true }: RetryOptions,
  attempt: () => Promise<T>,
): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  const shouldRetry = (error: unknown, index: number): boolean =>
    isPassing(error) && (index + 1 < minAttempts || Date.now() < deadline);
  return retry(attempt, { delay: pauseMs, shouldRetry });
}
