import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { inlineKeys } from "../../../dist/core/spec/key-files.js";
import { readProjectSettings } from "../../../dist/core/state/project-settings.js";
import { StackFile } from "../../../dist/core/state/stack-file.js";
import { folderWith } from "../../support/files.mjs";

const ways = {
  "with lone CRs": (text) => text.replaceAll("\n", "\r"),
  "by PowerShell": (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
};

for (const [way, saved] of Object.entries(ways)) {
  describe(`a file that was saved ${way}`, () => {
    it("is the same private key", () => {
      const key = generateKeyPairSync("ed25519").privateKey.export({
        type: "pkcs8",
        format: "pem",
      });
      const { spec } = inlineKeys({ ssh: { keyPath: "id" } }, folderWith({ id: saved(key) }));
      assert.equal(spec.ssh.key, key);
    });

    it("is the same Pulumi.yaml", () => {
      const dir = folderWith({ "Pulumi.yaml": saved("name: k3span\nruntime: nodejs\n") });
      assert.deepEqual(readProjectSettings(dir), { name: "k3span", runtime: "nodejs" });
    });

    it("is the same stack file", () => {
      const dir = folderWith({ stack: saved("# The farm.\nconfig:\n  k3span:reach: private\n") });
      assert.deepEqual(new StackFile(join(dir, "stack")).config, { "k3span:reach": "private" });
    });
  });
}
