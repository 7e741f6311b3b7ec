// The README's own commands, output and stack file, with only the addresses changed.
import assert from "node:assert/strict";
import { blocksUnder } from "../docs/pages.mjs";
import { assertClean } from "./support/hosts.mjs";
import { addManualsUser, Reader } from "./support/reader.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("the README", () => {
  let lab, reader, host;

  before(async () => {
    lab = await sharedLab();
    [host] = lab.hosts;
    reader = new Reader(lab, {
      "198.51.100.10": host.address,
      "198.51.100.20": host.address,
      "203.0.113.7": lab.clouds.adminAddress,
    });
    await addManualsUser(lab, host);
  });

  after(() => lab.resetHost(host.name));

  it("installs k3span, and puts k3s on a machine with one command", async () => {
    const blocks = blocksUnder("README.md", "").filter(({ text }) => !text.includes("run demo"));
    assert.match(await reader.follow(blocks), /main is Ready/);
    await reader.type("k3span destroy --cluster farm --yes");
    await assertClean(lab, host);
  });

  it("builds and destroys its cluster from a file", async () => {
    const before = await lab.clouds.list();
    await reader.follow(blocksUnder("README.md", "A cluster across a cloud and the edge"));
    const shown = await reader.type("k3span status --cluster dev; pulumi destroy");
    for (const node of ["main", "peer-0", "peer-1", "barn"])
      assert.match(shown, new RegExp(`^${node} +ready `, "m"));
    assert.deepEqual(
      (await lab.clouds.list()).filter(({ urn }) => urn),
      before.filter(({ urn }) => urn),
    );
    await assertClean(lab, host);
  });
});
