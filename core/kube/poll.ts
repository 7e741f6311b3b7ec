import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../errors";

/**
 * Asks `pendingReason` until it names none, and then gives undefined; or, after `seconds`, its last answer.
 * @param clockStarts the seconds count from then
 */
export async function pollUntil(
  seconds: number,
  pendingReason: () => Promise<string | undefined>,
  clockStarts: Promise<unknown> = Promise.resolve(),
): Promise<string | undefined> {
  let deadline = Infinity;
  void clockStarts.then(() => (deadline = Date.now() + seconds * 1000));
  for (let pause = 250; ; pause = Math.min(pause * 1.5, 2000)) {
    const answer = await pendingReason().catch((error: unknown) => {
      // A server may be restarting in the same update.
      if (error instanceof K3spanError && error.code === "unreachable") return error.message;
      throw error;
    });
    if (answer === undefined || Date.now() > deadline) return answer;
    await sleep(pause);
  }
}
