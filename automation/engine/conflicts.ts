import { messageOf } from "../../core/errors";

/**
 * Repeats an update in which another writer got to an object first. The provider applies most
 * kinds in a way that cannot conflict, but reads a CRD and then writes it back.
 */
export async function retryOnConflict<T>(update: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await update();
    } catch (error) {
      if (tries === 4 || !messageOf(error).includes("the object has been modified")) throw error;
    }
  }
}
