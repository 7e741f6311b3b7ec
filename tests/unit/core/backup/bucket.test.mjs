import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { Bucket } from "../../../../dist/core/backup/bucket.js";

function bucketWith(settings, { answer = () => "content", ...more } = {}) {
  const all = { bucket: "farm", "access-key": "id", "secret-key": "the-secret-key", ...settings };
  const entries = Object.entries(all).map(([key, value]) => [`etcd-s3-${key}`, value]);
  async function* fetch(data) {
    yield Buffer.from(answer(data));
  }
  const config = Object.fromEntries(entries);
  return new Bucket({ config, serviceEnvironment: "", env: {}, fetch, ...more });
}

/** What the server is given to fetch a snapshot. */
async function fetchData(settings, more) {
  const bucket = bucketWith(settings, { answer: JSON.stringify, ...more });
  const data = JSON.parse(await text(bucket.snapshot("one")));
  const option = (name) => JSON.parse(new RegExp(`^${name} = (.*)`, "m").exec(data.request)[1]);
  return { ...data, url: option("url").split("?")[0], proxy: option("proxy") };
}

describe("k3s's bucket", function () {
  this.timeout(30_000);

  it("is addressed as k3s addresses it", async () => {
    for (const [settings, url] of [
      [{ region: "eu-west-1" }, "https://farm.s3.eu-west-1.amazonaws.com/one"],
      [{ endpoint: "nas:9000", insecure: true }, "http://nas:9000/farm/one"],
      [{ endpoint: "nas", folder: "/a b/é/" }, "https://nas/farm/a%20b/%C3%A9/one"],
      [{ endpoint: "nas", "bucket-lookup-type": "dns" }, "https://farm.nas/one"],
    ])
      assert.equal((await fetchData(settings)).url, url);
    assert.throws(() => bucketWith({ endpoint: "https://nas" }), /endpoint: expected a host/);
  });

  it("goes through the proxy that k3s would use, for as long", async () => {
    const serviceEnvironment = "HTTPS_PROXY=http://proxy\nNO_PROXY=10.0.0.0/8,fc00::/7,.lan\n";
    for (const [settings, proxy] of [
      [{}, "http://proxy"],
      [{ endpoint: "plan" }, "http://proxy"],
      [{ endpoint: "10.1.2.3:9000" }, ""],
      [{ endpoint: "[fd00::1]:9000" }, ""],
      [{ endpoint: "nas.lan" }, ""],
      [{ proxy: "none" }, ""],
      [{ endpoint: "nas.lan", proxy: "http://own" }, "http://own"],
    ])
      assert.equal((await fetchData(settings, { serviceEnvironment })).proxy, proxy);
    assert.equal((await fetchData({})).s3_limit, 300);
    assert.equal((await fetchData({ timeout: "1h30m" })).s3_limit, 5400);
  });

  it("takes the caller's keys where the servers use their roles, and hands over no secret key", async () => {
    const withRoles = { "access-key": undefined, "secret-key": undefined };
    const env = { AWS_ACCESS_KEY_ID: "mine", AWS_SECRET_ACCESS_KEY: "my-secret-key" };
    const { request } = await fetchData(withRoles, { env });
    assert.match(request, /authorization: AWS4-HMAC-SHA256 Credential=mine\//);
    assert.doesNotMatch(request, /my-secret-key/);
    assert.throws(() => bucketWith(withRoles), /no keys for s3:\/\/farm\/.*AWS_ACCESS_KEY_ID/);
    assert.throws(() => bucketWith({ bucket: undefined }), /no etcd-s3-bucket/);
  });

  it("lists every page, the oldest first", async () => {
    const entry = (key, day) =>
      `<Contents><Key>f/${key}</Key><LastModified>2026-01-0${day}T00:00:00Z</LastModified></Contents>`;
    const page = ({ request }) =>
      request.includes("continuation-token=a%2Bb")
        ? entry("old", 1)
        : `${entry("", 3)}${entry("new", 2)}<NextContinuationToken>a+b</NextContinuationToken>`;
    const answer = (data) => `<ListBucketResult>${page(data)}</ListBucketResult>`;
    assert.deepEqual(await bucketWith({ folder: "f" }, { answer }).snapshotNames(), ["old", "new"]);
  });

  it("passes on the server's failure as it is", async () => {
    const answer = () => assert.fail("node main: 403");
    await assert.rejects(bucketWith({}, { answer }).snapshotNames(), { message: "node main: 403" });
  });
});
