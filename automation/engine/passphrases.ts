import { messageOf } from "../../core/errors";
import { lockedKeyIn, type Passphrases } from "../../core/ssh/identity-files";
import type { Context } from "../context";

const triesPerKey = 3;

/** Repeats `attempt` with the passphrase of each key that it finds locked, if there is someone to ask. */
export async function withPassphrases<T>(
  { askPassphrase }: Context,
  attempt: (passphrases: Passphrases) => Promise<T>,
): Promise<T> {
  const passphrases: Record<string, string> = {};
  const asked: string[] = [];
  for (;;) {
    try {
      return await attempt(passphrases);
    } catch (error) {
      const file = lockedKeyIn(messageOf(error));
      if (!file || asked.filter((it) => it === file).length >= triesPerKey) throw error;
      asked.push(file);
      const answer = await askPassphrase?.(file);
      if (!answer) throw error;
      passphrases[file] = answer;
    }
  }
}
