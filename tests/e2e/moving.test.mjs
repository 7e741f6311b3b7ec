// The commands of docs/team.md that move a running cluster to another backend.
import assert from "node:assert/strict";
import { blocksUnder } from "../docs/pages.mjs";
import { folderWith } from "../support/files.mjs";
import { assertClean, k3sRuns } from "./support/hosts.mjs";
import { Reader } from "./support/reader.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("moving to a shared backend", () => {
  let lab, host;

  before(async () => {
    lab = await sharedLab();
    [host] = lab.hosts;
  });

  after(() => lab.resetHost(host.name));

  it("takes the cluster and its set along, and restarts nothing", async () => {
    const reader = new Reader(lab, { "s3://farm-state": `file://${folderWith()}` });
    const page = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "page" } };
    const shop = folderWith({ "page.json": JSON.stringify(page) });
    reader.linkPackage();
    await reader.type("k3span init --cluster farm --dir .");
    reader.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      nodes: { main: { role: "master", host: host.address } },
    });
    await reader.type(`k3span up --cluster farm; k3span deploy-manifests ${shop} --name shop`);
    const runs = await k3sRuns(lab, [host]);

    await reader.follow(blocksUnder("docs/team.md", "Moving to a shared backend"));
    const left = await reader.type("PULUMI_BACKEND_URL=$old pulumi stack ls --json");
    assert.deepEqual(JSON.parse(left), []);
    await reader.type("k3span up --cluster farm");
    assert.deepEqual(await k3sRuns(lab, [host]), runs);
    const removed = await reader.type("k3span remove-manifests --name shop --cluster farm --yes");
    assert.match(removed, /1 deleted/);
    await reader.type("k3span destroy --cluster farm --yes");
    await assertClean(lab, host);
  });
});
