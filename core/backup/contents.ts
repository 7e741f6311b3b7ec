// Reads all of an archive of k3span's or a snapshot of k3s's, so that a damaged one is found before
// any server is stopped. backup.sh has the archive's layout.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { parse } from "yaml";
import { K3spanError, messageOf } from "../errors";
import { tokenPassword } from "../k3s/config";
import type { K3sConfig } from "../spec/schema";
import { seal, type SealedCopy } from "./sealed-copy";
import { scanForEncryptedSecret } from "./secrets";
import { readSnapshot } from "./snapshot";

export interface BackupContents {
  /** Its file or its URL, for messages. */
  readonly source: string;
  readonly etcd: boolean;
  /** etcd's snapshot, or the whole archive when it is of SQLite. */
  readonly copy: SealedCopy;
  /** The datastore's size. */
  readonly bytes: number;
  /** Only of etcd. */
  readonly bootstrap?: string | undefined;
  /** The start of one encrypted Secret, if there is any. */
  readonly encryptedSecret: Buffer | undefined;
  readonly release: string | undefined;
  readonly settings?: K3sConfig | undefined;
  /** Only an archive has these. */
  readonly token?: string | undefined;
  readonly encryptionConfig?: string | undefined;
}

/** Lends a folder for the copies that reading makes. */
export async function withScratch<T>(work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = mkdtempSync(path.join(tmpdir(), "k3span-backup-"));
  try {
    return await work(scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function readBackupFile(file: string, scratch: string): Promise<BackupContents> {
  return explained(file, scratch, async () => {
    const isGzip = (await buffer(createReadStream(file, { end: 1 }))).toString("hex") === "1f8b";
    return isGzip ? readArchive(file, scratch) : snapshotContents(createReadStream(file), scratch);
  });
}

export function readSnapshotStream(
  source: string,
  content: AsyncIterable<Buffer>,
  scratch: string,
): Promise<BackupContents> {
  return explained(source, scratch, () => snapshotContents(content, scratch));
}

type Found = Omit<BackupContents, "source">;

async function explained(
  source: string,
  scratch: string,
  read: () => Promise<Found>,
): Promise<BackupContents> {
  try {
    return { source, ...(await read()) };
  } catch (error) {
    if (error instanceof K3spanError) throw error;
    const { code, stderr } = error as { code?: unknown; stderr?: string };
    const cause = (stderr || messageOf(error)).trim().split("\n")[0];
    throw new K3spanError(
      "invalid-input",
      code === "ENOSPC"
        ? `${path.dirname(scratch)} has no room to check ${source}. Free some, or set TMPDIR.`
        : `${source} is not a whole backup of k3span's or snapshot of k3s's: ${cause}`,
    );
  }
}

async function snapshotContents(content: AsyncIterable<Buffer>, scratch: string): Promise<Found> {
  const snapshot = await readSnapshot(content, scratch);
  return { ...snapshot, etcd: true, bytes: snapshot.copy.bytes };
}

async function readArchive(file: string, scratch: string): Promise<Found> {
  const tar = async (mode: string, ...members: string[]): Promise<string> =>
    (await promisify(execFile)("tar", [mode, file, ...members])).stdout.trim();
  const names = (await tar("-tzf")).split(/\r?\n/);
  const optional = async (name: string): Promise<string | undefined> =>
    names.includes(name) ? tar("-xzOf", name) : undefined;
  const [token, release, settings, encryptionConfig] = await Promise.all([
    tar("-xzOf", "./token"),
    tar("-xzOf", "./version"),
    optional("./settings.yaml"),
    optional("./encryption-config.json"),
  ]);

  let datastore: Omit<Found, "release">;
  if (names.includes("./snapshot")) {
    datastore = await snapshotContents(extracted(file, "./snapshot"), scratch);
  } else if (names.includes("./db/state.db")) {
    const { sample, bytes } = await scanForEncryptedSecret(extracted(file, "./db"));
    const copy = await seal(createReadStream(file), scratch);
    datastore = { etcd: false, copy, bytes, encryptedSecret: sample };
  } else throw new Error("it holds no datastore");
  return {
    ...datastore,
    token: tokenPassword(token),
    release,
    settings: settings === undefined ? datastore.settings : ((parse(settings) ?? {}) as K3sConfig),
    encryptionConfig,
  };
}

async function* extracted(file: string, member: string): AsyncGenerator<Buffer> {
  const tar = spawn("tar", ["-xzOf", file, member], { stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(tar, "close");
  yield* tar.stdout;
  if ((await ended)[0] !== 0) throw new Error(`tar could not read its ${member}`);
}
