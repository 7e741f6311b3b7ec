// --remote, from the real CLI to a stand-in for Pulumi Cloud's API.
import assert from "node:assert/strict";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { checkout } from "../support/files.mjs";
import { fails, jsonOf, TestCluster } from "./support/cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

describe("a remote deployment", () => {
  let server, lines, user;
  const remote = (command, ...flags) =>
    user.k3span(command, "--remote", "--org", "acme", "--yes", ...flags);
  const request = async () => JSON.parse((await lines.next()).value);

  before(async () => {
    const lab = await sharedLab();
    server = lab.spawn(["node", join(checkout, "tests/e2e/support/pulumi-cloud.mjs")]);
    lines = createInterface(server.stdout)[Symbol.asyncIterator]();
    await lines.next();
    user = new TestCluster(lab, "farm", { ownBackend: false });
    Object.assign(user.env, {
      PULUMI_BACKEND_URL: "http://127.0.0.1:8099",
      PULUMI_ACCESS_TOKEN: "token",
    });
  });

  after(() => server.kill());

  it("updates from the Git source that it is given", async () => {
    const git = [
      "--git-url",
      "https://git.example/farm.git",
      "--git-branch",
      "main",
      "--git-dir",
      "infra",
    ];
    const { url } = await jsonOf(remote("up", ...git, "--json"));
    const { operation, inheritSettings, sourceContext } = await request();
    assert.deepEqual(
      [url, operation, inheritSettings],
      ["https://cloud.example/deployments/1", "update", true],
    );
    assert.deepEqual(Object.values(sourceContext.git), [
      "https://git.example/farm.git",
      "main",
      "infra",
    ]);
  });

  it("previews for a dry run, and fails if no preview ran", async () => {
    const { dryRun } = await jsonOf(remote("up", "--dry-run", "--json"));
    assert.deepEqual([dryRun, (await request()).operation], [true, "preview"]);
    await fails(remote("up", "--dry-run", "--git-branch", "broken"), [/failed\. See https/], {
      seconds: 180,
    });
    await request();
  });

  it("fails when the deployment ends before Pulumi has run", async () => {
    await fails(
      remote("destroy", "--git-branch", "broken"),
      [/added 300 packages/, /failed\. See https:\/\/cloud\.example/],
      { code: 1, seconds: 180 },
    );
    assert.equal((await request()).operation, "destroy");
  });
});
