// k3span as others get it: a package, a Git dependency, and a fresh clone on a bare runner.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../lab/lib/process.mjs";
import { checkout, folderWith } from "../support/files.mjs";
import { succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const npm = (folder, ...args) =>
  run(["env", "-C", folder, "npm", ...args, "--prefer-offline", "--no-audit", "--silent"]);

describeSlow("k3span outside its checkout", () => {
  let lab, packed;

  async function installed(source, options) {
    const cluster = new TestCluster(lab, "farm", options);
    writeFileSync(join(cluster.dir, "package.json"), "{}");
    await npm(cluster.dir, "install", source);
    return cluster;
  }

  async function buildsWithItsCommand(cluster) {
    const k3span = (...args) =>
      succeeds(cluster.run(["node_modules/.bin/k3span", ...args, "--cluster", "farm"]));
    const [host] = lab.hosts;
    const node = [
      "--role",
      "master",
      "--host",
      host.address,
      "--ssh-user",
      lab.user,
      "--ssh-key",
      lab.keyPath,
    ];
    assert.match(await k3span("add-node", ...node), /is Ready in cluster farm/);
    assert.match(await k3span("status"), /No problem found/);
    await k3span("destroy", "--yes");
    await assertClean(lab, host);
  }

  before(async () => (lab = await sharedLab()));

  it("builds a cluster when installed from npm pack", async () => {
    const folder = folderWith();
    const file = (await npm(folder, "pack", checkout)).trim().split("\n").pop();
    packed = await installed(join(folder, file), { ownBackend: true });
    await buildsWithItsCommand(packed);
  });

  it("builds a cluster from its components in another Pulumi program", async () => {
    const [master, worker] = lab.hosts;
    cpSync(join(packed.dir, "node_modules/k3span/examples/components"), packed.dir, {
      recursive: true,
    });
    await succeeds(packed.run(["pulumi", "stack", "init", "farm"]));
    const config = {
      user: lab.user,
      keyPath: lab.keyPath,
      master: master.address,
      worker: worker.address,
    };
    await succeeds(
      packed.up(...Object.entries(config).flatMap(([key, value]) => ["-c", `${key}=${value}`])),
    );
    const kubeconfig = await succeeds(
      packed.pulumi("stack", "output", "kubeconfig", "--show-secrets"),
    );
    packed.kubeconfig = join(folderWith({ kubeconfig }), "kubeconfig");
    assert.deepEqual(await packed.readiness(), { barn: true, main: true });
    await succeeds(packed.pulumi("destroy", "--yes", "--skip-preview"));
    await Promise.all([master, worker].map((host) => assertClean(lab, host)));
  });

  it("runs on a bare runner: a fresh clone, keys from config and the environment, no home and no agent", async () => {
    const [master, worker] = lab.hosts;
    const runner = new TestCluster(lab, "farm", { ownBackend: true });
    await run(["git", "clone", "-q", checkout, runner.dir]);
    await npm(runner.dir, "ci");
    await succeeds(runner.run(["pulumi", "stack", "init", "farm"]));
    const key = readFileSync(lab.keyPath, "utf8");
    runner.configure({
      ssh: { user: lab.user },
      nodes: {
        main: { role: "master", host: master.address },
        barn: { role: "worker", host: worker.address, ssh: { keyEnv: "K3SPAN_SSH_KEY" } },
      },
    });
    await succeeds(
      runner.run(["pulumi", "config", "set", "--secret", "--path", "nodes.main.ssh.key"], {
        input: key,
      }),
    );

    const home = folderWith();
    Object.assign(runner.env, {
      HOME: home,
      PULUMI_HOME: join(home, ".pulumi"),
      K3SPAN_SSH_KEY: key,
    });
    await succeeds(runner.up());
    await runner.fetchKubeconfig();
    assert.deepEqual(await runner.readiness(), { barn: true, main: true });
    await succeeds(runner.pulumi("destroy", "--yes", "--skip-preview"));
    assert.ok(!runner.transcript.includes(key.split("\n")[2]));
    await Promise.all([master, worker].map((host) => assertClean(lab, host)));
  });

  it("builds a cluster when installed from a Git URL", async () => {
    const repository = folderWith();
    await run(["git", "clone", "-q", checkout, repository]);
    await buildsWithItsCommand(await installed(`git+file://${repository}`, { ownBackend: false }));
  });
});
