import assert from "node:assert/strict";
import { withKeysUnlocked } from "../../../../dist/core/lifecycle/locked-keys.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { folderWith } from "../../../support/files.mjs";

const names = ["all", "gate", "barn", "batch", "join"];
const keys = Object.fromEntries(names.map((name) => [name, keyPairFrom(name).privateKey]));
const spec = {
  ssh: { keyPath: "all", jump: { host: "198.51.100.9", keyPath: "gate" } },
  join: { host: "198.51.100.1", ssh: { keyPath: "join" } },
  nodes: {
    barn: { role: "worker", cloud: "edge", host: "198.51.100.2", ssh: { keyPath: "barn" } },
    batch: {
      role: "worker",
      cloud: "aws",
      count: 2,
      without: ["batch-0"],
      ssh: { keyPath: "batch" },
    },
  },
};

describe("a keyPath that is missing", () => {
  const stored = checkSpec(spec, folderWith(keys), { partial: true });

  async function resolved(given, was, files) {
    const [baseDir, warnings] = [folderWith(files), []];
    const sources = { baseDir, env: {}, passphrases: {}, warn: (it) => warnings.push(it) };
    const unlocked = await withKeysUnlocked(given, was, sources);
    return { spec: checkSpec(unlocked, baseDir, { partial: true }), warnings };
  }

  it("gives the stored spec again, with a warning for each file", async () => {
    const { spec: again, warnings } = await resolved(spec, stored);
    assert.deepEqual(again, stored);
    assert.deepEqual(
      warnings.map((it) => /(\w+) is missing/.exec(it)[1]).sort(),
      [...names].sort(),
    );
  });

  it("yields to a file that is there", async () => {
    const { spec: changed, warnings } = await resolved(spec, stored, { barn: keys.all });
    assert.deepEqual([changed.nodes.barn.ssh.key, warnings.length], [keys.all, 4]);
  });

  it("stands for the agent's key, where that was stored", async () => {
    const ssh = { agentKey: keyPairFrom("all").publicKey.split(" ", 2).join(" ") };
    assert.deepEqual((await resolved({ ssh: { keyPath: "all" } }, { ssh })).spec.ssh, ssh);
  });

  it("is an error where the same place has no stored key", async () => {
    await assert.rejects(resolved(spec, undefined), /ssh\.keyPath: ENOENT/);
    const shed = { ...spec.nodes.barn, host: "198.51.100.3" };
    await assert.rejects(
      resolved({ ...spec, nodes: { ...spec.nodes, shed } }, stored),
      /nodes\.shed\.ssh\.keyPath: ENOENT/,
    );
  });
});
