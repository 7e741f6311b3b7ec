// Clusters whose API is closed to the operator, and reached through SSH.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CloudCluster } from "./support/clouds.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { addOns, Farm } from "./support/farm.mjs";
import { assertClean } from "./support/hosts.mjs";
import { start } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

function writeConfigMap(cluster, file, name) {
  const path = join(cluster.dir, file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } }));
}

const tunnel = (cluster, ...command) => cluster.withCommand(["tunnel"], ...command);

async function configMapsOf(cluster) {
  const names = await succeeds(tunnel(cluster, "kubectl", "get", "cm", "-o", "name"));
  return names.match(/(?<=\/)\w+$/gm) ?? [];
}

describeSlow("an API that is reached through SSH", function () {
  this.bail(true);
  let lab;
  before(async () => (lab = await sharedLab()));

  describe("on hosts of one's own", () => {
    let farm;
    const kubectl = (...words) =>
      farm.run(["kubectl", "--kubeconfig", farm.kubeconfig, "--request-timeout=8s", ...words]);

    before(async () => {
      farm = new Farm(lab, "closed", ["main", "peer1", "peer2"]);
      await farm.initProject();
      const jump = { host: lab.hosts[3].address };
      writeConfigMap(farm, "first.json", "first");
      farm.configure({
        ssh: { user: lab.user, keyPath: lab.keyPath },
        reach: "private",
        k3s: { config: { disable: addOns } },
        manifests: [{ path: "first.json" }],
        nodes: {
          main: farm.entry("main", "master"),
          peer1: farm.entry("peer1", "ha", { ssh: { jump } }),
          peer2: farm.entry("peer2", "ha", { ssh: { jump } }),
        },
      });
      await succeeds(farm.up());
      writeConfigMap(farm, "early/a.json", "early");
      await succeeds(farm.k3span("deploy-manifests", "early"));
      await farm.fetchKubeconfig();

      const inside = [...Object.values(farm.hosts).map(({ address }) => address), "10.42.0.0/16"];
      await farm.ask(`nft 'add table inet closed; add chain inet closed input { type filter hook input priority 0; }
        add rule inet closed input iif != lo tcp dport 6443 ip saddr != { ${inside.join()} } reject'`);
      await fails(kubectl("get", "nodes"), [/refused/]);
    });

    after(() => farm.wipe());

    it("is turned on with no restart, and plain pulumi applies and prunes through it", async () => {
      writeConfigMap(farm, "second.json", "second");
      farm.configure({ apiAccess: "ssh", manifests: [{ path: "second.json" }] });
      assert.deepEqual(await farm.disturbedBy(() => succeeds(farm.up())), []);
      assert.deepEqual(await configMapsOf(farm), ["early", "second"]);
      await succeeds(farm.up("--expect-no-changes"));
    });

    it("serves sets, status and users, also side by side", async () => {
      writeConfigMap(farm, "late/a.json", "late");
      const commands = [["deploy-manifests", "late"], ["users"], ["status"], ["users"]];
      const results = await Promise.all(commands.map((words) => farm.k3span(...words)));
      for (const result of results) {
        await succeeds(result);
        assert.doesNotMatch(result.stderr, /warning/);
      }
      await succeeds(farm.k3span("remove-manifests", "early", "--yes"));
      assert.deepEqual(await configMapsOf(farm), ["late", "second"]);
    });

    it("serves a stack of workloads, and its destroy under the command", async () => {
      const apps = Object.assign(new TestCluster(lab, "apps", {}), { env: farm.env });
      await apps.initProject();
      writeConfigMap(apps, "a.json", "app");
      apps.configure({ cluster: farm.name, manifests: [{ path: "a.json" }] });
      await succeeds(apps.up());
      assert.ok((await configMapsOf(farm)).includes("app"));
      const destroy = ["destroy", "--yes", "--remove", "--stack", "apps", "--cwd", apps.dir];
      await succeeds(tunnel(farm, "pulumi", ...destroy));
      assert.ok(!(await configMapsOf(farm)).includes("app"));
    });

    it("exits as its command does, and refuses a port that another program has", async () => {
      assert.equal((await tunnel(farm, "sh", "-c", "exit 7")).code, 7);
      const listen = "net.createServer().listen(19999, '127.0.0.1', console.log)";
      const stranger = lab.spawn(["node", "-e", listen]);
      await once(stranger.stdout, "data");
      await fails(
        farm.withCommand(["tunnel", "--port", "19999"], "true"),
        [/does not lead to this/],
        {
          code: 2,
        },
      ).finally(() => stranger.kill());
    });

    it("moves to another server, behind a jump host, when one loses power", async () => {
      await farm.fetchKubeconfig();
      const running = start(farm, ["tunnel"]);
      await eventually(() => succeeds(kubectl("get", "nodes")));
      await farm.sleep("main");
      await eventually(() => succeeds(kubectl("get", "--raw", "/livez/ping")), 15);
      running.child.kill("SIGINT");
      assert.deepEqual(await running.ended, [0, null]);
      await eventually(() => fails(kubectl("get", "nodes"), [/127.0.0.1.*refused/]), 10);
      await farm.wake("main");
    });

    it("names an sshd that forwards nothing", async () => {
      const setting = "/etc/ssh/sshd_config.d/00-closed.conf";
      await eventually(() =>
        farm.ask(`echo AllowTcpForwarding no >${setting}; systemctl reload ssh`),
      );
      await fails(farm.k3span("users"), [/main: .*AllowTcpForwarding yes/]);
      await farm.ask(`rm ${setting}; systemctl reload ssh`);
    });

    it("is destroyed with its sets", async () => {
      await succeeds(farm.k3span("destroy", "--yes"));
      await Promise.all(Object.values(farm.hosts).map((host) => assertClean(lab, host)));
    });
  });

  describe("on a cloud", () => {
    let cluster;

    it("is founded with its manifests, behind a firewall that keeps the operator out", async () => {
      cluster = new CloudCluster(lab, "walled");
      await cluster.initProject();
      writeConfigMap(cluster, "first.json", "first");
      cluster.configure({
        apiAccess: "ssh",
        reach: "private",
        k3s: { config: { disable: addOns } },
        clouds: { openstack: { flavor: "m1.small" } },
        manifests: [{ path: "first.json" }],
      });
      cluster.changeNodes({ main: { role: "master", cloud: "openstack" } });
      await succeeds(cluster.pulumi("preview"));
      await succeeds(cluster.up());
      assert.deepEqual(await configMapsOf(cluster), ["first"]);
      const endpoint = (await succeeds(cluster.pulumi("stack", "output", "apiEndpoint"))).trim();
      await fails(cluster.run(["curl", "-ksSm3", `${endpoint}/ping`]), [
        /timed out|Failed to conn/i,
      ]);
    });

    it("tells plain pulumi what to run to destroy it", async () => {
      const destroy = ["destroy", "--yes", "--skip-preview", "--stack", cluster.name];
      await fails(cluster.run(["pulumi", ...destroy]), [/k3span tunnel -- pulumi destroy/]);
      await succeeds(tunnel(cluster, "pulumi", ...destroy));
      assert.deepEqual(await cluster.cloudResources(), {});
    });
  });
});
