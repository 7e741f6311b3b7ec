import assert from "node:assert/strict";
import { join } from "node:path";
import { checkout } from "../support/files.mjs";
import { TestCluster } from "./support/cluster.mjs";
import { assertClean } from "./support/hosts.mjs";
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
