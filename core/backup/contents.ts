// Reads all of an archive of k3span's or a snapshot of k3s's, so that a damaged one is found before
// any server is stopped. backup.sh has the archive's layout.
import { createReadStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { buffer, text } from "node:stream/consumers";
import { parse } from "yaml";
import { K3spanError, messageOf } from "../errors";
import { tokenPassword } from "../k3s/config";
import type { K3sConfig } from "../spec/schema";
import { forEachFile } from "./archive";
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
    const { code } = error as { code?: unknown };
    const cause = messageOf(error).trim().split("\n")[0];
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

const textFiles = ["./token", "./version", "./settings.yaml", "./encryption-config.json"];

async function readArchive(file: string, scratch: string): Promise<Found> {
  const texts = new Map<string, string>();
  const sqliteFiles = new Map<string, Awaited<ReturnType<typeof scanForEncryptedSecret>>>();
  let datastore: Omit<Found, "release"> | undefined;
  await forEachFile(file, async (name, content) => {
    if (name === "./snapshot") datastore = await snapshotContents(content, scratch);
    else if (name.startsWith("./db/")) sqliteFiles.set(name, await scanForEncryptedSecret(content));
    else if (textFiles.includes(name)) texts.set(name, (await text(content)).trim());
  });

  const [token, release, settings, encryptionConfig] = textFiles.map((name) => texts.get(name));
  if (token === undefined || release === undefined)
    throw new Error("it lacks its token or its version");
  if (!datastore && !sqliteFiles.has("./db/state.db")) throw new Error("it holds no datastore");
  const scans = [...sqliteFiles.values()];
  datastore ??= {
    etcd: false,
    copy: await seal(createReadStream(file), scratch),
    bytes: scans.reduce((sum, { bytes }) => sum + bytes, 0),
    encryptedSecret: scans.find(({ sample }) => sample)?.sample,
  };
  return {
    ...datastore,
    token: tokenPassword(token),
    release,
    settings: settings === undefined ? datastore.settings : ((parse(settings) ?? {}) as K3sConfig),
    encryptionConfig,
  };
}
