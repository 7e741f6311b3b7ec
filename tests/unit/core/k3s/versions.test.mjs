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

  it("takes etcd to v1.34 only from a release with etcd 3.5.26", async () => {
    const [to, etcd] = ["v1.34.3+k3s1", { etcd: true }];
    await assert.rejects(chooseRelease(to, "v1.33.7+k3s2", etcd), /v1\.33\.7\+k3s3 or a later/);
    assert.equal(await chooseRelease(to, "v1.33.7+k3s3", etcd), to);
    assert.equal(await chooseRelease(to, "v1.33.10+k3s1", etcd), to);
    assert.equal(await chooseRelease(to, "v1.33.6+k3s1", { etcd: false }), to);
    assert.equal(await chooseRelease("v1.33.6+k3s1", "v1.33.5+k3s1", etcd), "v1.33.6+k3s1");
  });

  it("refuses a release that cannot start at a new address, unless the cluster has it", async () => {
    await assert.rejects(chooseRelease("v1.33.4+k3s1"), /whose address has changed/);
    assert.equal(await chooseRelease("v1.33.4+k3s1", "v1.33.4+k3s1"), "v1.33.4+k3s1");
    assert.equal(await chooseRelease("v1.33.20+k3s1"), "v1.33.20+k3s1");
  });

  it("refuses a downgrade and a skipped minor version", async () => {
    await assert.rejects(chooseRelease("v1.34.3+k3s1", "v1.34.3+k3s2"), /cannot be downgraded/);
    await assert.rejects(chooseRelease("v1.35.0+k3s1", "v1.33.9+k3s1"), /skips a minor version/);
    assert.equal(await chooseRelease("v1.34.0+k3s1", "v1.33.10+k3s3"), "v1.34.0+k3s1");
  });
});
