import assert from "node:assert/strict";
import { decodeRecord, encodeRecord } from "../../../../dist/core/state/record.js";
import { edge, privateKey, recordOf } from "../../support/records.mjs";

const ssh = { key: privateKey };
const [barn, shed] = [edge("worker", 2, { ssh }), edge("worker", 3, { ssh })];
const withAdded = (nodes) =>
  recordOf({ file: { ssh, nodes: { main: edge("master", 1) } }, added: { nodes } });

describe("the record", () => {
  it("comes back as it was, with a shared key stored once", () => {
    const text = encodeRecord(withAdded({ barn, shed }));
    assert.deepEqual(decodeRecord(text), withAdded({ barn, shed }));
    assert.equal(text.match(/BEGIN OPENSSH/g).length, 1);
  });

  it("is the same text in whatever order the nodes came", () => {
    assert.equal(encodeRecord(withAdded({ barn, shed })), encodeRecord(withAdded({ shed, barn })));
  });

  it("is absent only where the stack has no such output", () => {
    assert.equal(decodeRecord(undefined), undefined);
    assert.throws(
      () => decodeRecord({}, "stack farm"),
      /record of stack farm could not be decrypted/,
    );
    for (const text of ["", "null", "{}", '{"sshKeys":[hunter2'])
      assert.throws(() => decodeRecord(text), /^(?!.*hunter2).*record of this stack is damaged/);
  });

  it("asks for an upgrade when a newer k3span wrote it", () => {
    assert.throws(() => decodeRecord('{"format":99}'), /format 99.*Upgrade/);
  });
});
