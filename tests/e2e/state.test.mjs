// What keeps a cluster's state and its nodes from being lost by accident. The nodes are light hosts.
import assert from "node:assert/strict";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse, stringify } from "yaml";
import { startLightHosts } from "../lab/light/index.mjs";
import { checkout, folderWith } from "../support/files.mjs";
import { startPostgres, startS3 } from "./support/backends.mjs";
import { fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { mountDisk, mountTmpfs } from "./support/disks.mjs";
import { interrupt, startUntil } from "./support/interrupt.mjs";
import { LightCluster } from "./support/light-cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const up = ["up", "--yes", "--dir", "."];

describe("the state", () => {
  let lab, carrier, hosts, free;

  before(async () => {
    lab = await sharedLab();
    [carrier] = lab.hosts;
    hosts = await startLightHosts(lab, carrier, 20);
    free = [...hosts.addresses];
  });
  after(() => lab.resetHost(carrier.name));

  function newCluster(size) {
    const cluster = new LightCluster(lab, "farm", {
      addresses: free.splice(0, size),
      ssh: hosts.ssh,
    });
    mkdirSync(cluster.stateDir, { recursive: true });
    return cluster.describe();
  }
  const withWorker = (cluster, name) => {
    cluster.nodes[name] = { role: "worker", host: free.shift() };
    return cluster.describe();
  };
  const nodesOf = async (cluster) =>
    Object.keys((await jsonOf(cluster.k3span("list", "--json"))).clusters[0].nodes);
  const stateFile = (cluster) => join(cluster.stateDir, ".pulumi/stacks/k3span/farm.json");
  const isWhole = (file) => {
    try {
      return Boolean(JSON.parse(readFileSync(file, "utf8")));
    } catch {
      return false;
    }
  };
  const damaged = /stacks\/k3span\/farm\.json is damaged.*"k3span recover-state --cluster farm"/;

  /** With the variables of `k3span env`. */
  const plainPulumi = (cluster, ...args) =>
    cluster.run(["pulumi", "--non-interactive", ...args], {
      env: {
        PULUMI_BACKEND_URL: `file://${cluster.stateDir}`,
        PULUMI_CONFIG_PASSPHRASE_FILE: join(cluster.home, ".k3span/passphrase"),
        PULUMI_STACK: "farm",
      },
    });
  const plainUp = (cluster) => plainPulumi(cluster, "up", "--yes", "--skip-preview");

  describe("in k3span's own backend", () => {
    let cluster, disk;

    before(async () => {
      cluster = newCluster(2);
      disk = mountTmpfs(cluster.stateDir, "8m");
      await cluster.apply();
    });
    after(() => disk.unmount());

    it("loses no node to a line at column 0, under the command or plain pulumi", async () => {
      const { "node-1": slipping, ...rest } = cluster.nodes;
      const slip = () => {
        cluster.configure({ nodesFile: undefined, nodes: rest });
        appendFileSync(cluster.stackFile, `node-1: ${JSON.stringify(slipping)}\n`);
      };
      const refusal = /Pulumi\.farm\.yaml is not valid:\s+- node-1: .*Indent it under k3span:nodes/;
      try {
        slip();
        await fails(cluster.k3span(...up), [refusal], { code: 2 });
        // The first time, Pulumi deletes the line as it adds its salt to the file.
        await fails(plainUp(cluster), [/does not list node-1, and Pulumi has just rewritten/]);
        slip();
        await fails(plainUp(cluster), [refusal]);
      } finally {
        const { encryptionsalt } = parse(readFileSync(cluster.stackFile, "utf8"));
        writeFileSync(cluster.stackFile, stringify({ encryptionsalt }));
        cluster.describe();
      }
    });

    it("starts no update on a disk that is full", async () => {
      disk.fill();
      await fails(cluster.k3span(...up), [/has 0\.0 MiB free, and saving the state needs/]).finally(
        disk.makeRoom,
      );
      assert.ok(isWhole(stateFile(cluster)));
    });

    it("comes back whole, with no room made, after the disk filled up during an update", async () => {
      const running = await startUntil(withWorker(cluster, "barn"), up, /barn: start, \d of \d…/);
      // What Pulumi frees is taken too, until it has cut the state short.
      while (isWhole(stateFile(cluster)) && running.child.exitCode === null) {
        disk.fill();
        await sleep(5);
      }
      await running.ended;
      try {
        assert.match(running.stderr, damaged);
        await fails(cluster.k3span("list"), [damaged], { code: 1 });
        await succeeds(cluster.k3span("recover-state"));
      } finally {
        disk.makeRoom();
      }
      // No finished update had saved this, so the history alone could not bring it back.
      assert.ok((await cluster.resources()).some(({ urn }) => urn.endsWith("barn/host")));
      assert.deepEqual(Object.keys((await cluster.apply()).nodes), ["barn", "node-0", "node-1"]);
    });

    it("names the nodes that up --yes removes before it touches one", async () => {
      delete cluster.nodes.barn;
      const { stderr } = await cluster.describe().k3span(...up);
      assert.match(stderr, /^warning: This update removes barn, [^]*barn: uninstalling k3s: done/);
    });

    it("names them under plain pulumi too", async () => {
      await withWorker(cluster, "loft").apply();
      delete cluster.nodes.loft;
      const words = await succeeds(plainUp(cluster.describe()));
      const [beforeDeleting, ...deletions] = words.split("deleting");
      assert.match(beforeDeleting, /This update removes loft,/);
      assert.ok(deletions.length > 0, words);
    });

    it("does not take a record that fails to decrypt for a cluster without nodes", async () => {
      const whole = readFileSync(stateFile(cluster));
      const exported = await jsonOf(plainPulumi(cluster, "stack", "export", "--show-secrets"));
      // What Pulumi hands a program in the place of a secret that it could not decrypt.
      exported.deployment.resources.find(
        ({ type }) => type === "pulumi:pulumi:Stack",
      ).outputs.record.plaintext = "{}";
      writeFileSync(join(cluster.dir, "edited.json"), JSON.stringify(exported));
      await succeeds(plainPulumi(cluster, "stack", "import", "--file", "edited.json"));
      try {
        await fails(plainUp(cluster), [/The record of stack farm could not be decrypted/]);
      } finally {
        writeFileSync(stateFile(cluster), whole);
      }
    });

    it("does not join a cluster that it cannot decrypt as if it were a stranger's", async () => {
      const node = { role: "worker", host: free.shift(), ssh: hosts.ssh };
      const argv = ["node", join(checkout, "automation/addNode.js"), "-", "--dry-run"];
      const input = JSON.stringify({
        cloud: "edge",
        k3s_role: "worker",
        edge_device_ip: node.host,
        ssh_user: "root",
        ssh_key: lab.keyPath,
        master_ip: cluster.addresses[0],
        k3s_token: "a-token",
      });
      const other = new TestCluster(lab, "other", { ownBackend: false });
      Object.assign(other.env, {
        PULUMI_BACKEND_URL: `file://${cluster.stateDir}`,
        PULUMI_CONFIG_PASSPHRASE: "another",
      });
      writeFileSync(join(other.dir, "Pulumi.yaml"), "{ name: k3span, runtime: nodejs }");
      await succeeds(other.run(["pulumi", "stack", "init", "other"]));
      await fails(other.run(argv, { input }), [/The passphrase does not open this stack/]);
    });

    it("lists the other clusters beside one that is damaged, and names its file", async () => {
      const file = stateFile(cluster).replace("farm.json", "other.json");
      writeFileSync(file, "{");
      const { stdout, stderr } = await cluster.run([
        "node",
        join(checkout, "automation/k3span.js"),
        "list",
      ]);
      rmSync(file);
      assert.match(stdout, /^farm +up .*\nother +unreadable/m);
      assert.match(stderr, /warning: .*other\.json is damaged/);
    });

    it("gets no new passphrase in the place of a lost one", async () => {
      const file = join(cluster.home, ".k3span/passphrase");
      renameSync(file, `${file}.saved`);
      const second = Object.assign(new TestCluster(lab, "second", {}), { env: cluster.env });
      try {
        const lost = /\.k3span\/passphrase is missing, and the state of farm/;
        await fails(
          second.addNode({ role: "master", host: free.shift(), ssh: hosts.ssh }),
          [lost],
          { code: 2 },
        );
        await fails(cluster.k3span("env"), [lost]);
        assert.ok(!existsSync(file));
      } finally {
        renameSync(`${file}.saved`, file);
      }
    });

    it("keeps the lock of another machine that has the same host name and user", async () => {
      // Its own pids and its own home, on the same backend.
      const apart = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"];
      const passphrase = join(cluster.home, ".k3span/passphrase");
      const twin = new TestCluster(lab, "farm", {});
      Object.assign(twin.env, {
        PULUMI_BACKEND_URL: `file://${cluster.stateDir}`,
        PULUMI_CONFIG_PASSPHRASE_FILE: passphrase,
      });
      await interrupt(
        withWorker(cluster, "shed"),
        up,
        /shed: start, \d of \d…/,
        "kill -9 of the engine too",
      );
      const destroy = [
        join(checkout, "automation/destroy.js"),
        "--cluster",
        "farm",
        "--yes",
        "--lock-timeout",
        "0",
      ];
      await fails(twin.run([...apart, "node", ...destroy]), [/farm is locked by root@/], {
        code: 4,
      });
    });

    it("clears the lock of its own engine, and names the unfinished node that up removes", async () => {
      delete cluster.nodes.shed;
      const { code, stderr } = await cluster.describe().k3span(...up);
      assert.equal(code, 0, stderr);
      assert.match(stderr, /Cleared the lock on farm/);
      assert.match(stderr, /This update removes shed, which an earlier one left unfinished/);
      assert.deepEqual(readdirSync(join(cluster.home, ".k3span/locks")), []);
    });
  });

  describe("on a disk that loses power", () => {
    let cluster, disk;

    before(async () => {
      cluster = newCluster(1);
      disk = mountDisk(join(cluster.home, ".k3span"));
      await cluster.apply();
    });
    after(() => disk.unmount());

    it("opens with its passphrase after a command that had finished", async () => {
      disk.cutPower();
      assert.deepEqual(await nodesOf(cluster), ["node-0"]);
    });

    it("has what plain pulumi had just made", async () => {
      await succeeds(plainUp(withWorker(cluster, "barn")));
      disk.cutPower();
      await succeeds(cluster.k3span("recover-state"));
      assert.ok((await cluster.resources()).some(({ urn }) => urn.endsWith("barn/service")));
    });

    it("lets the update that it cut short be finished", async () => {
      await interrupt(
        withWorker(cluster, "shed"),
        up,
        /shed: start, \d of \d…/,
        "kill -9 of the engine too",
      );
      disk.cutPower();
      // A restart takes time, and a file that has just been written does not count as damaged.
      await sleep(2000);
      await succeeds(cluster.k3span("recover-state"));
      assert.deepEqual(Object.keys((await cluster.apply()).nodes), ["barn", "node-0", "shed"]);
    });
  });

  const usersBackends = {
    "a folder": () => ({ url: `file://${folderWith()}`, stop() {} }),
    PostgreSQL: () => startPostgres(lab, "a password"),
    async "a bucket"() {
      const s3 = await startS3(lab);
      return { ...s3, url: s3.url.replace("?", "/team/a?") };
    },
  };
  for (const [place, start] of Object.entries(usersBackends)) {
    describeSlow(`in ${place} of the user's`, () => {
      let backend;
      before(async () => (backend = await start()));
      after(() => backend.stop());

      it("keeps its history until prune-history is asked for", async () => {
        const cluster = newCluster(1);
        Object.assign(cluster.env, backend.env, {
          PULUMI_BACKEND_URL: backend.url,
          PULUMI_CONFIG_PASSPHRASE: "a passphrase",
        });
        const updates = async () =>
          (await jsonOf(cluster.pulumi("stack", "history", "--json", "--page-size", "99"))).map(
            ({ kind }) => kind,
          );
        await cluster.apply();
        for (let count = 0; count < 9; count++)
          await succeeds(cluster.pulumi("refresh", "--yes", "--skip-preview"));
        await cluster.apply();

        const prune = ["prune-history", "--keep", "2", "--json"];
        const { stacks } = await jsonOf(cluster.k3span(...prune, "--dry-run"));
        assert.deepEqual(stacks, [{ stack: "farm", updates: 9, backups: 7 }]);
        await fails(cluster.k3span(...prune), [/Add --yes/], { code: 2 });
        assert.equal((await updates()).length, 11);

        const { stdout, stderr } = await cluster.k3span(...prune, "--yes");
        assert.deepEqual([JSON.parse(stdout).stacks, stderr], [stacks, ""]);
        assert.deepEqual(await updates(), ["update", "refresh"]);
        assert.deepEqual(await nodesOf(cluster), ["node-0"]);
      });
    });
  }
});
