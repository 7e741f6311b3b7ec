// Checks one of k3s's etcd snapshots, and reads from it what a restore must know beforehand.
import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { createInflateRaw } from "node:zlib";
import { isRelease } from "../k3s/versions";
import type { K3sConfig } from "../spec/schema";
import { isEtcdFile, liveValues } from "./etcd-file";
import { protobufField, protobufFields } from "./protobuf";
import { type ReadAt, seal, type SealedCopy, unsealed, withReader } from "./sealed-copy";
import { encryptedSample } from "./secrets";

export interface Snapshot {
  /** Unzipped. */
  readonly copy: SealedCopy;
  /** The certificate authorities and keys, encrypted with the token. */
  readonly bootstrap: string;
  /** The start of one encrypted Secret, if there is any. */
  readonly encryptedSecret: Buffer | undefined;
  /** Of the server with the newest k3s, as its Node tells. */
  readonly release: string | undefined;
  readonly settings: K3sConfig | undefined;
}

const zipSignature = "PK\x03\x04";
const zipHeaderSize = 30;
const checksumSize = 32;

/** Throws an error that says what is wrong with it. */
export async function readSnapshot(
  content: AsyncIterable<Buffer>,
  scratch: string,
): Promise<Snapshot> {
  const copy = await unzipped(await seal(content, scratch), scratch);
  if (!isEtcdFile(await withReader(copy, (read) => read(0, 64))))
    throw new Error("it holds no etcd database");
  if (!(await matchesChecksum(copy)))
    throw new Error("it does not match the checksum at its end, so it is cut short or damaged");
  return { copy, ...(await withReader(copy, describe)) };
}

/** k3s's zip has one deflated file. The snapshot's own checksum covers what comes out. */
async function unzipped(copy: SealedCopy, scratch: string): Promise<SealedCopy> {
  const header = await withReader(copy, (read) => read(0, zipHeaderSize));
  if (header.length < zipHeaderSize || !header.toString("latin1").startsWith(zipSignature))
    return copy;
  const start = zipHeaderSize + header.readUInt16LE(26) + header.readUInt16LE(28);
  const [zipped, inflate] = [Readable.from(unsealed(copy, start)), createInflateRaw()];
  zipped.on("error", (error) => inflate.destroy(error));
  return seal(zipped.pipe(inflate), scratch).finally(() => zipped.destroy());
}

async function matchesChecksum(copy: SealedCopy): Promise<boolean> {
  const hash = createHash("sha256");
  let left = copy.bytes - checksumSize;
  const checksum = await withReader(copy, (read) => read(Math.max(left, 0), checksumSize));
  for await (const chunk of unsealed(copy)) {
    hash.update(chunk.subarray(0, Math.max(left, 0)));
    left -= chunk.length;
  }
  return hash.digest().equals(checksum);
}

function describe(read: ReadAt): Omit<Snapshot, "copy"> {
  const values = liveValues(read, (key, value) => {
    if (key.startsWith("/registry/secrets/")) return encryptedSample(value);
    return /^\/(bootstrap|registry\/minions)\//.test(key) ? value : undefined;
  });
  const under = (folder: string): Buffer[] =>
    [...values].flatMap(([key, value]) => (key.startsWith(folder) ? [value] : []));

  const [bootstrap] = under("/bootstrap/");
  if (!bootstrap) throw new Error("it holds none of k3s's bootstrap data");
  const [server] = under("/registry/minions/")
    .flatMap((node) => serverOf(node) ?? [])
    .sort((a, b) => b.release.localeCompare(a.release, "en", { numeric: true }));
  return {
    bootstrap: bootstrap.toString(),
    encryptedSecret: under("/registry/secrets/")[0],
    release: server?.release,
    settings: server?.settings,
  };
}

/** Field numbers of Kubernetes' messages, from the envelope of a stored Node. */
const metadataPath = [2, 1];
const kubeletVersionPath = [2, 3, 7, 7];
const [labelsField, annotationsField] = [11, 12];

function serverOf(stored: Buffer): { release: string; settings?: K3sConfig } | undefined {
  if (stored.toString("latin1", 0, 4) !== "k8s\0") return undefined;
  const envelope = stored.subarray(4);
  const mapOf = (field: number): Map<string, string> =>
    new Map(
      protobufFields(protobufField(envelope, ...metadataPath), field).map((entry) => [
        protobufField(entry, 1).toString(),
        protobufField(entry, 2).toString(),
      ]),
    );
  const release = protobufField(envelope, ...kubeletVersionPath).toString();
  if (!mapOf(labelsField).has("node-role.kubernetes.io/control-plane") || !isRelease(release))
    return undefined;
  const args = mapOf(annotationsField).get("k3s.io/node-args");
  return args ? { release, settings: configOf(JSON.parse(args) as string[]) } : { release };
}

/** k3s lists config.yaml's keys as flags, each followed by its value unless it is a bare switch. */
function configOf(args: readonly string[]): K3sConfig {
  const config: Record<string, string[]> = {};
  args.forEach((arg, index) => {
    if (!arg.startsWith("--")) return;
    const next = args[index + 1] ?? "--";
    (config[arg.slice(2)] ??= []).push(next.startsWith("--") ? "true" : next);
  });
  return config;
}
