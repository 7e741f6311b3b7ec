import assert from "node:assert/strict";
import { Lease } from "../../../../dist/core/kube/lease.js";

describe("a Lease", () => {
  let now, stored, ada, bob;
  const api = {
    get: async () => stored,
    async write({ metadata, spec }) {
      if (metadata.resourceVersion !== stored?.metadata.resourceVersion) return undefined;
      stored = { metadata: { resourceVersion: `${metadata.resourceVersion}+` }, spec };
      return stored.metadata.resourceVersion;
    },
  };

  beforeEach(() => {
    [now, stored] = [0, undefined];
    [ada, bob] = ["ada", "bob"].map((name) => new Lease(api, "work", name, () => now));
  });

  afterEach(() => Promise.all([ada.release(), bob.release()]));

  it("goes to one of two who ask at once", async () => {
    const rivals = await Promise.all([ada.claim(), bob.claim()]);
    assert.deepEqual(rivals.map(Boolean), [false, true]);
  });

  it("stays with a holder that renews it", async () => {
    await ada.claim();
    assert.deepEqual(await bob.claim(), { holder: "ada", isAlive: false });
    now = 29_000;
    await Promise.all([ada.confirm(), ada.confirm()]);
    now = 60_000;
    assert.deepEqual(await bob.claim(), { holder: "ada", isAlive: true });
  });

  it("passes on after 30 s without a renewal, and its last holder then acts no more", async () => {
    await ada.claim();
    await bob.claim();
    now = 29_999;
    assert.ok(await bob.claim());
    now = 30_000;
    assert.equal(await bob.claim(), undefined);
    await assert.rejects(ada.confirm(), { code: "busy", message: /^bob has taken over/ });
    await ada.release();
    assert.equal(stored.spec.holderIdentity, "bob");
  });

  it("passes on at once when it is released", async () => {
    await ada.claim();
    await ada.release();
    assert.equal(await bob.claim(), undefined);
  });
});
