// SSH's encoding of data, which keys, agents and logins share (RFC 4251, section 5).

export function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** Each with its length before it. */
export function fields(...values: (string | Buffer)[]): Buffer {
  return Buffer.concat(
    values.flatMap((value) => [uint32(Buffer.byteLength(value)), Buffer.from(value)]),
  );
}

/** The first `count` fields of `bytes`, or as many as it has. */
export function readFields(bytes: Buffer, count = Infinity): Buffer[] {
  const found: Buffer[] = [];
  for (let offset = 0; offset + 4 <= bytes.length && found.length < count;) {
    const end = offset + 4 + bytes.readUInt32BE(offset);
    found.push(bytes.subarray(offset + 4, end));
    offset = end;
  }
  return found;
}

/** A public key or a certificate as `type base64`. */
export function keyLine(blob: Buffer): string {
  return `${readFields(blob, 1).join()} ${blob.toString("base64")}`;
}

export function keyBlob(line: string): Buffer {
  return Buffer.from(line.split(" ")[1] ?? "", "base64");
}
