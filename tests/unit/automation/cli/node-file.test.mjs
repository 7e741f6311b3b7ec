import assert from "node:assert/strict";
import { join } from "node:path";
import { readNodeFile } from "../../../../dist/automation/cli/node-file.js";
import { folderWith } from "../../../support/files.mjs";

const read = (content) => readNodeFile(join(folderWith({ "node.yaml": content }), "node.yaml"));

describe("a node's file", () => {
  it("is JSON or YAML, however an editor saved it", async () => {
    for (const content of [
      '{\n\t"role": "worker"\n}',
      "\ufeffrole: worker\r\n",
      "---\n# barn\nrole: worker\n",
    ])
      assert.deepEqual((await read(content)).fields, { role: "worker" });
  });

  it("names the line of a fault, and does not quote it", async () => {
    await assert.rejects(
      read('role: worker\nssh: {password: "hunter2" user: pi}'),
      ({ code, message }) => {
        assert.match(message, /node\.yaml: line 2/);
        return code === "invalid-input" && !message.includes("hunter2");
      },
    );
    await assert.rejects(read("just words"), /expected one node/);
  });
});
