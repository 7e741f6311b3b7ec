import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readRequest, RequestFile } from "../../../../dist/core/state/request.js";
import { folderWith } from "../../../support/files.mjs";

describe("a request", () => {
  it("reaches the program, and shows nothing to one who finds its file", () => {
    const request = { kind: "nodes", add: { k3s: { token: "pässword-to-hide" } } };
    const channel = new RequestFile(join(folderWith(), "request"));
    channel.write(request);
    assert.deepEqual(readRequest(channel.env), request);
    assert.ok(!readFileSync(channel.file, "latin1").includes("to-hide"));
    assert.equal(readRequest({}), undefined);
  });
});
