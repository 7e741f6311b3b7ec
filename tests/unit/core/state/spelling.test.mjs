import assert from "node:assert/strict";
import { join } from "node:path";
import { checkSpelling, withFlagWordsMarked } from "../../../../dist/core/state/spelling.js";
import { StackFile } from "../../../../dist/core/state/stack-file.js";
import { folderWith } from "../../../support/files.mjs";

const check = (config) =>
  checkSpelling(new StackFile(join(folderWith({ stack: `config:\n  ${config}\n` }), "stack")));

describe("a stack file's spelling", () => {
  it("is refused where Pulumi would change a label, a tag, a k3s key or a value", () => {
    for (const text of [
      "007",
      "1.10",
      "3.0",
      "0x1F",
      "1e3",
      "1_000",
      "2026-01-01",
      "12345678901234567890",
    ]) {
      for (const config of [
        `k3span:tags: { rack: ${text} }`,
        `k3span:nodes: { a.b: { labels: { rack: ${text} } } }`,
        `k3span:k3s: { config: { rack: [${text}] } }`,
        `k3span:manifests: [{ values: { db: { rack: ${text} } } }]`,
        `helm: { a: { secretValues: { rack: ${text} } } }`,
        `other: &shared { rack: ${text} }\n  k3span:helm: { a: { values: { <<: *shared } } }`,
        `k3span:helm: { a: { values: { rack: ${text},\nnotIndented: 1 } } }`,
      ])
        assert.throws(
          () => check(config),
          /line 2: YAML would change how rack's value is spelt/,
          config,
        );
    }
  });

  it("is refused in a key too", () =>
    assert.throws(() => check("k3span:tags: { 007: a }"), /line 2: .* how this key is spelt/));

  it("tells a bare no among the values from a quoted one", () => {
    const text = 'config:\n  k3span:manifests: [{ name: no, values: { a: no, b: "no", c: no } }]';
    const file = new StackFile(join(folderWith({ stack: text }), "stack"));
    const fromPulumi = { manifests: [{ name: "no", values: { a: "no", b: "no", c: "other" } }] };
    const a = { $typed: "no", place: "stack: manifests.0.values.a" };
    assert.deepEqual(withFlagWordsMarked(fromPulumi, file), {
      manifests: [{ name: "no", values: { a, b: "no", c: "other" } }],
    });
  });

  it("passes where it stays, or where a number is meant", () => {
    check('k3span:tags: { a: 7, b: "007", c: 1.5, d: no, e: 10.0.0.1, f: 2026-01-01x, 7: g }');
    check("k3span:ssh: { port: 22.0 }");
    check("k3span:helm: { a: { values: { defaultMode: 0644 } } }");
    check("aws:tags: { rack: 007 }");
  });
});
