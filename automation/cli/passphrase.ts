import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";

/** Reads a line from the terminal without showing it. */
export async function askPassphrase(keyFile: string): Promise<string | undefined> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: nowhere, terminal: true });
  process.stderr.write(`Passphrase for ${keyFile}: `);
  const answer = await terminal.question("").catch(() => undefined);
  terminal.close();
  process.stderr.write("\n");
  return answer;
}
