import assert from "node:assert/strict";
import { mock } from "node:test";
import { chooseRelease } from "../../../../dist/core/k3s/versions.js";

const answer = (status, location) =>
  mock.method(
    globalThis,
    "fetch",
    async () => new Response(null, { status, headers: location ? { location } : {} }),
  );

describe("chooseRelease", () => {
  afterEach(() => mock.restoreAll());

  it("follows a channel to its release", async () => {
    answer(302, "https://github.com/k3s-io/k3s/releases/tag/v1.34.3%2Bk3s1");
    assert.equal(await chooseRelease("stable"), "v1.34.3+k3s1");
  });

  it("refuses an answer that names no release", async () => {
    answer(302, "https://portal.example/stable");
    await assert.rejects(chooseRelease("stable"), {
      code: "unreachable",
      message: /names no release/,
    });
  });

  it("refuses a downgrade and a skipped minor version", async () => {
    await assert.rejects(chooseRelease("v1.34.3+k3s1", "v1.34.3+k3s2"), /cannot be downgraded/);
    await assert.rejects(chooseRelease("v1.35.0+k3s1", "v1.33.9+k3s1"), /skips a minor version/);
    assert.equal(await chooseRelease("v1.34.0+k3s1", "v1.33.10+k3s3"), "v1.34.0+k3s1");
  });
});
