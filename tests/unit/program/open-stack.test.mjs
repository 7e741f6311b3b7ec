import assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import { encodeRecord } from "../../../dist/core/state/record.js";
import { openStack } from "../../../dist/program/open-stack.js";
import { edge, recordOf } from "../support/records.mjs";

async function recordAmong(outputs, secretOutputNames) {
  const newResource = ({ name }) => ({ id: name, state: { name, outputs, secretOutputNames } });
  await pulumi.runtime.setMocks({ newResource }, "k3span", "farm", false, "organization");
  return (await openStack("farm")).record;
}

describe("a stack's record, as the program reads it", () => {
  const record = recordOf({ added: { nodes: { main: edge("master", 1) } } });

  it("is found whether or not it is marked as a secret", async () => {
    for (const secrets of [["record"], []])
      assert.deepEqual(await recordAmong({ record: encodeRecord(record) }, secrets), record);
    assert.equal(await recordAmong({}, []), undefined);
  });

  it("stops the update when Pulumi could not decrypt it", () =>
    assert.rejects(
      recordAmong({ record: {} }, ["record"]),
      /record of stack farm could not be decrypted/,
    ));
});
