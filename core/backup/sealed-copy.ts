// A snapshot holds every Secret, so a temporary copy is encrypted under a key that is only ever in
// memory. What a killed caller leaves behind gives nothing away.
import { type Cipher, createCipheriv, randomBytes, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, readSync } from "node:fs";
import { open, stat } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";

export interface SealedCopy {
  readonly file: string;
  /** In hex. */
  readonly key: string;
  readonly bytes: number;
}

/** Gives up to `length` bytes from `position` on. */
export type ReadAt = (position: number, length: number) => Buffer;

const blockSize = 16;

export async function seal(content: AsyncIterable<Buffer>, folder: string): Promise<SealedCopy> {
  const [file, key] = [path.join(folder, randomUUID()), randomBytes(32).toString("hex")];
  await pipeline(content, cipherAt(key, 0), createWriteStream(file, { mode: 0o600, flags: "wx" }));
  return { file, key, bytes: (await stat(file)).size };
}

export async function* unsealed(
  { file, key }: Pick<SealedCopy, "file" | "key">,
  start = 0,
): AsyncGenerator<Buffer> {
  const cipher = cipherAt(key, start);
  for await (const chunk of createReadStream(file, { start })) yield cipher.update(chunk as Buffer);
}

export async function withReader<T>(
  { file, key }: SealedCopy,
  use: (read: ReadAt) => T,
): Promise<T> {
  const handle = await open(file);
  try {
    return use((position, length) => {
      const bytes = Buffer.alloc(length);
      const count = readSync(handle.fd, bytes, 0, length, position);
      return cipherAt(key, position).update(bytes.subarray(0, count));
    });
  } finally {
    await handle.close();
  }
}

/** Counter mode can start anywhere, and is its own inverse. */
function cipherAt(key: string, position: number): Cipher {
  const counter = Buffer.alloc(blockSize);
  counter.writeBigUInt64BE(BigInt(Math.floor(position / blockSize)), 8);
  const cipher = createCipheriv("aes-256-ctr", Buffer.from(key, "hex"), counter);
  cipher.update(Buffer.alloc(position % blockSize));
  return cipher;
}
