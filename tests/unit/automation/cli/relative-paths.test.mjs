import assert from "node:assert/strict";
import { join } from "node:path";
import { readNodeFile } from "../../../../dist/automation/cli/node-file.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { folderWith } from "../../../support/files.mjs";

describe("a node's file, as people type it", () => {
  const [right, wrong] = ["right", "wrong"].map((seed) => keyPairFrom(seed).privateKey);
  const typed = (keyPath) =>
    `{ role: " Master", cloud: Edge, host: Pi.Local, protect: "true", ssh: { port: "22", keyPath: "${keyPath}" } }`;
  const home = folderWith({
    "my farm/near.yaml": typed("keys/my key"),
    "my farm/home.yaml": typed("~/my farm/keys/my key"),
    "my farm/keys/my key": right,
    "keys/my key": wrong,
  });
  const [startedIn, ownHome] = [process.cwd(), process.env.HOME];

  beforeEach(() => (process.env.HOME = home));
  afterEach(() => {
    process.chdir(startedIn);
    process.env.HOME = ownHome;
  });

  for (const [folder, file] of [
    ["my farm", "near.yaml"],
    [".", "my farm/near.yaml"],
    ["keys", "../my farm/near.yaml"],
    ["keys", "~/my farm/home.yaml"],
  ]) {
    it(`gives the same node from "${folder}" as "${file}"`, async () => {
      process.chdir(join(home, folder));
      const { fields, baseDir } = await readNodeFile(file);
      const spec = checkSpec({ k3s: { version: "1.34.3+K3S1" }, nodes: { a: fields } }, baseDir);
      const ssh = { port: 22, key: right };
      assert.deepEqual(spec, {
        k3s: { version: "v1.34.3+k3s1" },
        nodes: { a: { role: "master", cloud: "edge", host: "pi.local", protect: true, ssh } },
      });
    });
  }
});
