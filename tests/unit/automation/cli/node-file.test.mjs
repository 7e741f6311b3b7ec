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

  it("keeps the spelling of numbers", async () => {
    const { fields } = await read(
      "{ rack: 007, version: 1.30, port: 22, id: 12345678901234567890 }",
    );
    assert.deepEqual(fields, {
      rack: "007",
      version: "1.30",
      port: 22,
      id: "12345678901234567890",
    });
  });

  it("takes a bare list for several nodes", async () => {
    assert.deepEqual((await read("- role: worker")).fields, { nodes: [{ role: "worker" }] });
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
