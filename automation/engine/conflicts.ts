import { retry } from "es-toolkit/function";
import { messageOf } from "../../core/errors";

/**
 * Repeats an update in which another writer got to an object first. The provider applies most
 * kinds in a way that cannot conflict, but reads a CRD and then writes it back.
 */
export function retryOnConflict<T>(update: () => Promise<T>): Promise<T> {
  const isConflict = (error: unknown): boolean =>
    messageOf(error).includes("the object has been modified");
  return retry(update, { retries: 3, shouldRetry: isConflict });
}
