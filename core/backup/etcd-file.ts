// Reads the keys of etcd's database file: a bbolt tree whose bucket "key" lists every revision.
import { protobufField } from "./protobuf";
import type { ReadAt } from "./sealed-copy";

type Entry = [key: Buffer, value: Buffer];

const boltMagic = 0xed0cdaed;
const pageHeaderSize = 16;
const elementSize = 16;
const branchFlag = 1;
const bucketHeaderSize = 16;
/** A revision that deletes its key has one more byte than this. */
const revisionSize = 17;

export function isEtcdFile(start: Buffer): boolean {
  return start.length >= pageHeaderSize + 4 && start.readUInt32LE(pageHeaderSize) === boltMagic;
}

/**
 * What `pick` makes of the last value of each key that still exists, unless that is undefined.
 * Earlier values and deleted keys stay in the file, so searching its bytes would not do.
 */
export function liveValues<T>(
  read: ReadAt,
  pick: (key: string, value: Buffer) => T | undefined,
): Map<string, T> {
  const values = new Map<string, T>();
  for (const [revision, record] of bucketEntries(read, "key")) {
    const key = protobufField(record, 1).toString();
    const value = revision.length > revisionSize ? undefined : pick(key, protobufField(record, 5));
    if (value === undefined) values.delete(key);
    else values.set(key, value);
  }
  return values;
}

function* bucketEntries(read: ReadAt, name: string): Generator<Entry> {
  const pageSize = read(pageHeaderSize + 8, 4).readUInt32LE();
  const pageAt = (id: bigint): Buffer => {
    const first = read(Number(id) * pageSize, pageSize);
    const overflow = first.readUInt32LE(12);
    return overflow === 0 ? first : read(Number(id) * pageSize, (overflow + 1) * pageSize);
  };

  function* entriesOf(page: Buffer): Generator<Entry> {
    for (let index = 0; index < page.readUInt16LE(10); index++) {
      const element = pageHeaderSize + index * elementSize;
      if (page.readUInt16LE(8) & branchFlag) {
        yield* entriesOf(pageAt(page.readBigUInt64LE(element + 8)));
      } else {
        const key = element + page.readUInt32LE(element + 4);
        const value = key + page.readUInt32LE(element + 8);
        const end = value + page.readUInt32LE(element + 12);
        yield [page.subarray(key, value), page.subarray(value, end)];
      }
    }
  }

  // The first two pages take turns to name the root.
  const [even, odd] = [pageAt(0n), pageAt(1n)];
  const transactionOf = (meta: Buffer): bigint => meta.readBigUInt64LE(pageHeaderSize + 48);
  const meta = transactionOf(even) > transactionOf(odd) ? even : odd;
  for (const [key, bucket] of entriesOf(pageAt(meta.readBigUInt64LE(pageHeaderSize + 16)))) {
    if (key.toString() !== name) continue;
    // A small bucket has its one page right after its header.
    const root = bucket.readBigUInt64LE();
    yield* entriesOf(root === 0n ? bucket.subarray(bucketHeaderSize) : pageAt(root));
  }
}
