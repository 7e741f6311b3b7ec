// The README's own commands and stack file in a fresh clone, with only the addresses changed.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../lab/lib/process.mjs";
import { checkout } from "../support/files.mjs";
import { succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const blocks = [
  ...readFileSync(join(checkout, "README.md"), "utf8").matchAll(/^```\w+\n([^`]*)/gm),
];
const blockWith = (words) => blocks.find(([, block]) => block.includes(words))[1];

describeSlow("the README", () => {
  let lab, reader, host;
  const type = (commands) => succeeds(reader.run(["bash", "-ec", commands]));

  before(async () => {
    lab = await sharedLab();
    [host] = lab.hosts;
    await shell(
      lab,
      host,
      `useradd -m -p '*' ubuntu && cp -r ~${lab.user}/.ssh ~ubuntu && chown -R ubuntu ~ubuntu &&
        echo 'ubuntu ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ubuntu`,
    );
    reader = new TestCluster(lab, "farm", { ownBackend: false });
    Object.assign(reader.env, lab.clouds.credentials, { PULUMI_SKIP_CONFIRMATIONS: "true" });
    cpSync(lab.keyPath, join(reader.home, ".ssh/id_ed25519"));
    await run(["git", "clone", "-q", checkout, reader.dir]);
    // The lab has no way to the registry.
    await run(["env", "-C", reader.dir, "npm", "ci", "--prefer-offline", "--silent"]);
  });

  after(() => lab.resetHost(host.name));

  it("puts k3s on a machine with its first command", async () => {
    const command = blockWith("addNode.js").replace("npm ci\n", "");
    assert.match(await type(command.replace("198.51.100.10", host.address)), /main is Ready/);
    await type("node automation/k3span.js destroy --cluster farm --yes");
    await assertClean(lab, host);
  });

  it("builds and destroys its cluster from a file", async () => {
    const before = await lab.clouds.list();
    const file = blockWith("# Pulumi.dev.yaml")
      .replace("198.51.100.20", host.address)
      .replace("203.0.113.7", lab.clouds.adminAddress);
    writeFileSync(join(reader.dir, "Pulumi.dev.yaml"), file);
    const look = "node automation/k3span.js status --cluster dev";
    const shown = await type(blockWith("pulumi stack init").replace(/^pulumi up$/m, `$&\n${look}`));
    for (const node of ["main", "peer-0", "peer-1", "barn"])
      assert.match(shown, new RegExp(`^${node} +ready `, "m"));
    assert.deepEqual(
      (await lab.clouds.list()).filter(({ urn }) => urn),
      before.filter(({ urn }) => urn),
    );
    await assertClean(lab, host);
  });
});
