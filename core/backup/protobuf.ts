// As much of Protocol Buffers as it takes to find strings and messages in a message.

const wireTypes = { varint: 0, fixed64: 1, bytes: 2 };

/** Each value of the string or message field with that number. */
export function protobufFields(message: Buffer, wanted: number): Buffer[] {
  let position = 0;
  function varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = message.readUInt8(position++);
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
  }

  const values = [];
  while (position < message.length) {
    const tag = varint();
    const wireType = tag % 8;
    if (wireType === wireTypes.varint) varint();
    else if (wireType !== wireTypes.bytes) position += wireType === wireTypes.fixed64 ? 8 : 4;
    else {
      const length = varint();
      if (tag >> 3 === wanted) values.push(message.subarray(position, position + length));
      position += length;
    }
  }
  return values;
}

/** The value at a path of field numbers; empty when there is none. */
export function protobufField(message: Buffer, ...path: number[]): Buffer {
  return path.reduce((outer, field) => protobufFields(outer, field)[0] ?? Buffer.alloc(0), message);
}
