import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

const LOCK_WAIT_SECONDS = 2 * 60 * 60;

/** Folders named by what they were made from. One that exists is complete. */
export class Cache {
  constructor(root, log) {
    this.root = root;
    this.log = log;
  }

  /** The folder for `name` when it is made from `inputs`, which is any JSON value. */
  entry(name, inputs) {
    const key = digest(JSON.stringify([process.platform, process.arch, inputs]));
    return path.join(this.root, `${name}-${key.slice(0, 16)}`);
  }

  /** Returns `entry`, first having `fill(emptyFolder)` make it if no other caller has. */
  async ensure(entry, fill) {
    if (fs.existsSync(entry)) return entry;
    fs.mkdirSync(this.root, { recursive: true });
    const lock = fs.openSync(`${entry}.lock`, "a");
    try {
      await this.#acquire(lock, path.basename(entry));
      if (!fs.existsSync(entry)) await fillAtomically(entry, fill);
      return entry;
    } finally {
      fs.closeSync(lock);
    }
  }

  // The lock belongs to our open file, so the kernel frees it even if this process is killed.
  async #acquire(lock, name) {
    if (await flock(lock, 1)) return;
    this.log(`waiting for another process to finish ${name}`);
    if (await flock(lock, LOCK_WAIT_SECONDS)) return;
    throw new Error(`Another process has been making ${name} for too long. End it and try again.`);
  }
}

/** A digest of the files at or below each of `sources`, wherever `root` lies. */
export function fingerprint(root, sources) {
  const describe = (name) => {
    const file = path.join(root, name);
    if (!fs.statSync(file).isDirectory()) return [name, digest(fs.readFileSync(file))];
    const children = fs.readdirSync(file).sort();
    return children.flatMap((child) => describe(path.join(name, child)));
  };
  return digest(JSON.stringify(sources.flatMap(describe)));
}

async function fillAtomically(entry, fill) {
  const draft = `${entry}.draft`;
  const discard = () => fs.rmSync(draft, { recursive: true, force: true });
  discard();
  fs.mkdirSync(draft);
  try {
    await fill(draft);
    fs.renameSync(draft, entry);
  } finally {
    discard();
  }
}

async function flock(descriptor, seconds) {
  const stdio = ["ignore", "ignore", "inherit", descriptor];
  const [status] = await once(spawn("flock", ["--wait", String(seconds), "3"], { stdio }), "exit");
  return status === 0;
}

function digest(data) {
  return createHash("sha256").update(data).digest("hex");
}
