import assert from "node:assert/strict";
import { join } from "node:path";
import { blocksUnder } from "../docs/pages.mjs";
import { checkout } from "../support/files.mjs";
import { TestCluster } from "./support/cluster.mjs";
import { assertClean, k3sRuns } from "./support/hosts.mjs";
import { addManualsUser, Reader } from "./support/reader.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("the library", () => {
  it("works on two clusters side by side, aborts one alone, and leaves the process as it was", async () => {
    const lab = await sharedLab();
    const hosts = lab.hosts.slice(4);
    const given = {
      ssh: { user: lab.user, keyPath: lab.keyPath },
      hosts: hosts.map(({ address }) => address),
    };
    const user = new TestCluster(lab, "", { ownBackend: false });
    const script = join(checkout, "tests/e2e/support/two-clusters.mjs");
    const { code, stdout, stderr } = await user.run(["node", script, JSON.stringify(given)]);
    assert.deepEqual([code, stderr], [0, ""]);

    const { events, ...outcome } = JSON.parse(stdout);
    assert.deepEqual(outcome, {
      stopped: "aborted",
      states: ["east up", "west failed"],
      sameGlobals: true,
    });
    const early = events.slice(0, events.indexOf("east main start, 3 of 4 done"));
    assert.ok(early.includes("west main check-host, 1 of 4 started"), events.join("\n"));
    await Promise.all(hosts.map((host) => assertClean(lab, host)));
  });
});

describeSlow("the programs of docs/library.md", () => {
  let lab, hosts;

  async function readerWhoFollowed(heading) {
    const [main, barn] = hosts;
    const reader = new Reader(lab, {
      "198.51.100.10": main.address,
      "198.51.100.20": barn.address,
    });
    reader.linkPackage();
    await reader.follow(blocksUnder("docs/library.md", heading));
    return reader;
  }

  before(async () => {
    lab = await sharedLab();
    hosts = lab.hosts.slice(0, 2);
    await addManualsUser(lab, ...hosts);
  });

  after(() => Promise.all(hosts.map(({ name }) => lab.resetHost(name))));

  it("build a cluster with a ClusterManager, and change nothing when run again", async () => {
    const reader = await readerWhoFollowed("ClusterManager");
    const runs = await k3sRuns(lab, hosts);
    await reader.type("node farm.mjs");
    assert.deepEqual(await k3sRuns(lab, hosts), runs);
    await reader.type("k3span destroy --cluster farm --yes");
    await Promise.all(hosts.map((host) => assertClean(lab, host)));
  });

  it("build a Cluster on a machine that the program makes, and on one of the user's", async () => {
    const reader = await readerWhoFollowed("Components");
    const shown = await reader.type("k3span status --dir . --cluster dev; pulumi destroy");
    for (const node of ["main", "barn"]) assert.match(shown, new RegExp(`^${node} +ready `, "m"));
    await assertClean(lab, hosts[1]);
  });
});
