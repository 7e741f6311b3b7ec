import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import type { ReadEntry } from "tar";
import { messageOf } from "../errors";

/** Gives each file of a .tar.gz to `use`, in one pass. Rejects if any of the archive is damaged. */
export async function forEachFile(
  archive: string,
  use: (name: string, content: AsyncIterable<Buffer>) => Promise<void>,
): Promise<void> {
  // Loaded here, as few commands need it.
  const { Parser } = await import("tar");
  const parser = new Parser({ strict: true });
  const failure = new AbortController();
  const uses: Promise<unknown>[] = [];
  parser.on("entry", (entry: ReadEntry) => {
    const used = entry.type === "File" ? use(entry.path, entry) : Promise.resolve();
    // What is left unread would hold up the next file.
    uses.push(
      used.then(
        () => entry.resume(),
        (error: unknown) => failure.abort(error),
      ),
    );
  });
  const { signal } = failure;
  await pipeline(createReadStream(archive), createGunzip(), parser, { signal }).catch(
    (error: unknown) => {
      signal.throwIfAborted();
      throw new Error(`its gzip or tar format is damaged (${messageOf(error)})`);
    },
  );
  await Promise.all(uses);
  signal.throwIfAborted();
}
