import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { cacheDir } from "./layout.mjs";

/** Runs `work` under a kernel lock, which a killed process releases too. */
export async function withLock(file, work) {
  await mkdir(dirname(file), { recursive: true });
  const holder = spawn("flock", [file, "sh", "-c", "echo locked && exec cat"]);
  const closed = once(holder, "close");
  const [answer] = await Promise.race([once(holder.stdout, "data"), closed]);
  if (!Buffer.isBuffer(answer)) throw new Error(`Could not lock ${file}.`);
  try {
    return await work();
  } finally {
    holder.stdin.end();
    await closed;
  }
}

/** Resolves to a folder that `fill` made, once for each distinct content of `sources` and `key`. */
export async function cached(name, { sources = [], key = "" }, fill) {
  const hash = createHash("sha256").update(`${process.arch} ${key}`);
  for (const path of sources) addContent(hash, path);
  const dir = join(cacheDir(), `${name}-${hash.digest("hex").slice(0, 12)}`);
  if (existsSync(dir)) return dir;

  await withLock(`${dir}.lock`, async () => {
    if (existsSync(dir)) return;
    const draft = `${dir}.draft`;
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft);
    await fill(draft);
    await rename(draft, dir);
  });
  return dir;
}

function addContent(hash, path) {
  if (!statSync(path).isDirectory()) return hash.update(readFileSync(path));
  for (const entry of readdirSync(path).sort()) addContent(hash.update(entry), join(path, entry));
}
