import assert from "node:assert/strict";
import { withSecretsMarked } from "../../../../dist/core/state/secret-config.js";

describe("withSecretsMarked", () => {
  const folder = (secret) => ({
    path: "apps",
    values: { user: "ann", size: 1, list: ["a", secret] },
    patches: [{ target: { name: "a" }, json: [{ op: "add", path: "/a", value: secret }] }],
  });
  const mark = (holdsSecret, inFile) =>
    withSecretsMarked(
      { manifests: [folder("word")] },
      () => holdsSecret,
      () => inFile,
    ).manifests[0];

  it("marks just the values that the stack's file has encrypted", () => {
    assert.deepEqual(mark(true, [folder({ secure: "v1:AAAA" })]), folder({ $secret: "word" }));
    assert.deepEqual(mark(false, undefined), folder("word"));
  });

  it("marks all text values where the file cannot tell", () => {
    const { path, values } = mark(true, undefined);
    assert.deepEqual([path, values.user, values.size], ["apps", { $secret: "ann" }, 1]);
  });
});
