// Clusters that other tools made are taken over, changed, and handed back.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, etcdMembers, k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { clusterBuilder, k3sAnsible, k3sup } from "./support/other-tools.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const quiet = "--disable traefik --disable metrics-server";

describeSlow("a cluster that k3span adopts", function () {
  this.bail(true);
  let lab, cluster, server, older, newer;
  const adoptArgs = () => [
    "adopt",
    "--host",
    server.address,
    "--ssh-user",
    lab.user,
    "--ssh-key",
    lab.keyPath,
  ];
  const kubectl = (words) => shell(lab, server, `k3s kubectl ${words}`);
  const awaitReady = (count) =>
    eventually(
      async () => assert.equal((await kubectl("get nodes")).match(/ Ready /g).length, count),
      180,
    );
  const healthy = () => eventually(() => succeeds(cluster.k3span("status")));
  const environmentOf = (host, service) =>
    shell(
      lab,
      host,
      `tr '\\0' '\\n' </proc/$(systemctl show -p MainPID --value ${service})/environ`,
    );
  /** All that says how k3s starts. */
  const setupOf = (host) =>
    shell(
      lab,
      host,
      "find /etc/systemd/system/k3s* /etc/rancher -type f ! -name k3s.yaml | sort | xargs sha256sum",
    );

  before(async () => {
    lab = await sharedLab();
    [older, newer] = lab.versions;
  });

  describe("from k3sup and a hand, on SQLite", () => {
    let worker, byHand, late, hosts, runs;

    before(async () => {
      hosts = lab.hosts.slice(0, 4);
      [server, worker, byHand, late] = hosts;
      cluster = new TestCluster(lab, "theirs", { ownBackend: true });
      await cluster.initProject();
      await k3sup.install(
        lab,
        server,
        older,
        `${quiet} --cluster-cidr 10.52.0.0/16 --write-kubeconfig-mode 0640`,
      );
      await k3sup.join(
        lab,
        worker,
        older,
        server,
        "--node-label tier=web --kubelet-arg=max-pods=77",
      );
      await shell(
        lab,
        byHand,
        `mkdir -p /etc/rancher/k3s/config.yaml.d /etc/systemd/system/k3s-agent.service.d; cd /etc/rancher/k3s
        echo 'kubelet-arg: [max-pods=66]' >config.yaml; echo 'kubelet-arg+: [image-gc-high-threshold=91]' >config.yaml.d/gc.yaml
        echo mine >notes.txt
        printf '[Service]\\nEnvironment="GOGC=55" K3S_NODE_NAME=handmade\\n' >/etc/systemd/system/k3s-agent.service.d/override.conf`,
      );
      await k3sup.join(lab, byHand, older, server, "");
      await shell(
        lab,
        worker,
        `echo 'GREETING="a \\"b\\" $c"' >>/etc/systemd/system/k3s-agent.service.env`,
      );
      await awaitReady(3);
      runs = await k3sRuns(lab, hosts.slice(0, 3));
    });

    after(() => Promise.all(hosts.map(({ name }) => lab.resetHost(name))));

    it("shows what it found in a dry run, and changes nothing", async () => {
      const setups = await Promise.all(hosts.slice(0, 3).map(setupOf));
      const { nodes, keys, datastore, unmanaged } = await cluster.json(...adoptArgs(), "--dry-run");
      assert.deepEqual(
        [datastore, keys.toSorted(), unmanaged],
        ["sqlite", ["cluster-cidr", "disable", "write-kubeconfig-mode"], []],
      );
      assert.deepEqual(nodes.handmade, {
        role: "worker",
        host: byHand.address,
        keys: ["kubelet-arg"],
      });
      assert.deepEqual(await Promise.all(hosts.slice(0, 3).map(setupOf)), setups);
      await fails(
        cluster.k3span("adopt", "--host", worker.address, ...adoptArgs().slice(3)),
        [/is a worker/],
        { code: 2 },
      );
    });

    it("hands it back as it was, also after an adoption that was killed", async () => {
      const setups = await Promise.all(hosts.slice(0, 3).map(setupOf));
      await interrupt(cluster, adoptArgs(), /label, \d of \d…/, "kill -9 of its process group");
      for (const command of ["up", "destroy"])
        await fails(cluster.k3span(command, "--yes"), [/adoption is unfinished/], { code: 2 });
      await cluster.json("release", "--yes");

      assert.deepEqual(await Promise.all(hosts.slice(0, 3).map(setupOf)), setups);
      assert.equal(await kubectl("get nodes -l k3span.io/cluster -o name"), "");
      await fails(cluster.k3span("status"), [/no cluster named theirs/]);
    });

    it("takes a backup, restarts nothing, and names the worker that it cannot log in to", async () => {
      await shell(lab, byHand, "mv ~lab/.ssh/authorized_keys /root/keys");
      const { backupFile, unmanaged, nodes } = await cluster.json(...adoptArgs());
      assert.ok(existsSync(backupFile));
      cluster.backupFile = backupFile;
      assert.deepEqual(
        [Object.keys(nodes).length, unmanaged.map(({ node }) => node)],
        [2, ["handmade"]],
      );
      await healthy();
      assert.deepEqual(await k3sRuns(lab, hosts.slice(0, 3)), runs);
    });

    it("takes that worker up once a file gives its login", async () => {
      await shell(
        lab,
        byHand,
        "mkdir -p /root/.ssh; install -m600 /root/keys /root/.ssh/authorized_keys",
      );
      const input = "nodes: { handmade: { ssh: { user: root } } }";
      const { nodes } = await jsonOf(
        cluster.launch("k3span", [...adoptArgs(), "-", "--json"], { input }),
      );
      assert.deepEqual(Object.keys(nodes), ["handmade"]);
      await succeeds(cluster.up("--expect-no-changes"));
      await succeeds(cluster.k3span("check"));
      assert.deepEqual(await k3sRuns(lab, hosts.slice(0, 3)), runs);
    });

    it("protects its nodes", async () => {
      await fails(cluster.k3span("remove-node", "handmade", "--yes"), [/is protected/], {
        code: 2,
      });
      await fails(cluster.k3span("destroy", "--yes"), [/is protected/], { code: 2 });
      await fails(cluster.pulumi("destroy", "--yes", "--skip-preview"), [/protect/]);
      await healthy();
    });

    it("keeps flags, variables and drop-ins through the first upgrade", async () => {
      await cluster.json("upgrade", "--to", newer, "--yes");
      await cluster.fetchKubeconfig();
      const podsOf = async (name) => (await cluster.get("node", name)).status.capacity.pods;
      assert.deepEqual([await podsOf(worker.name), await podsOf("handmade")], ["77", "66"]);
      assert.match(await shell(lab, byHand, "pgrep -af kubelet"), /image-gc-high-threshold=91/);
      assert.match(await environmentOf(byHand, "k3s-agent"), /^GOGC=55$/m);
      assert.match(await environmentOf(worker, "k3s-agent"), /^GREETING=a "b" \$c$/m);
      assert.equal(await shell(lab, server, "stat -c %a /etc/rancher/k3s/k3s.yaml"), "640\n");
      assert.equal((await k3sConfig(lab, server))["cluster-cidr"], "10.52.0.0/16");
      await healthy();
    });

    it("takes a new worker, and parts the workers' token from the servers'", async () => {
      await succeeds(cluster.addNode({ name: "late", role: "worker", host: late.address }));
      assert.match((await cluster.get("node", "late")).spec.podCIDR, /^10\.52\./);
      await cluster.json("rotate-token", "--yes");
      const { token, "agent-token": agentToken } = await k3sConfig(lab, server);
      assert.notEqual(token, agentToken);
      assert.ok((await k3sConfig(lab, worker)).token.endsWith(agentToken));
    });

    it("removes a node once it is unprotected, and leaves its owner's files", async () => {
      assert.deepEqual((await cluster.json("unprotect", "handmade")).unprotected, ["handmade"]);
      await cluster.json("remove-node", "handmade", "--yes");
      assert.equal(
        await shell(
          lab,
          byHand,
          "cat /etc/rancher/k3s/*; rm -r /etc/rancher /etc/systemd/system/k3s-agent.service.d",
        ),
        "mine\n",
      );
      await assertClean(lab, byHand);
    });

    it("restores the backup that the adoption took", async () => {
      await kubectl("create configmap later");
      await cluster.json("restore", cluster.backupFile, "--yes");
      assert.equal(await kubectl("get configmap later --ignore-not-found"), "");
      await healthy();
    });
  });

  describe("from k3s-ansible and cluster-builder, on etcd", () => {
    let hosts, runs;
    const token = "their-own-token";

    before(async () => {
      hosts = lab.hosts.slice(0, 4);
      server = hosts[1];
      cluster = new TestCluster(lab, "ansible", { ownBackend: true });
      await cluster.initProject();
      const variables = "CONTAINERD_LOG_LEVEL=warn";
      const flags = `${quiet} --secrets-encryption`;
      await k3sAnsible(lab, hosts[0], newer, {
        config: { token, "cluster-init": true, "tls-san": "api.example" },
        flags,
        variables,
      });
      const joining = {
        token,
        server: `https://${hosts[0].address}:6443`,
        "tls-san": "api.example",
      };
      await k3sAnsible(lab, hosts[1], newer, { config: joining, flags, variables });
      await clusterBuilder(lab, hosts[2], newer, {
        name: "built",
        token,
        server: hosts[0],
        command: `server ${flags}`,
      });
      await clusterBuilder(lab, hosts[3], newer, {
        name: "edge-01",
        token,
        server: hosts[0],
        command: "agent",
      });
      await awaitReady(4);
      runs = await k3sRuns(lab, hosts);
    });

    after(() => Promise.all(hosts.map(({ name }) => lab.resetHost(name))));

    it("refuses while it cannot manage one of the servers", async () => {
      await shell(lab, hosts[2], "systemctl stop ssh");
      await fails(
        cluster.k3span(...adoptArgs()),
        [/needs every server[^]*built: cannot reach SSH/],
        { code: 2 },
      );
      await shell(lab, hosts[2], "systemctl start ssh");
    });

    it("finds the server that founded it, from any other", async () => {
      const { nodes, datastore } = await cluster.json(...adoptArgs());
      assert.deepEqual(
        [datastore, nodes[hosts[0].name].role, nodes.built.role],
        ["etcd", "master", "ha"],
      );
      await healthy();
      assert.deepEqual(await k3sRuns(lab, hosts), runs);
      const twin = Object.assign(new TestCluster(lab, "twin", {}), { env: cluster.env });
      await fails(twin.k3span(...adoptArgs()), [/cluster ansible manages some of its hosts/], {
        code: 2,
      });
    });

    it("tells of an edit to how an adopted k3s starts", async () => {
      await shell(lab, hosts[3], "echo 'debug: true' >/etc/rancher/k3s/config.yaml");
      await fails(cluster.k3span("status"), [/edge-01: config.yaml was edited/], { code: 3 });
      await shell(lab, hosts[3], "rm /etc/rancher/k3s/config.yaml");
    });

    it("keeps what it found under a stack file's config", async () => {
      cluster.configure({ k3s: { version: "stable", config: { "kubelet-arg": ["max-pods=88"] } } });
      await cluster.json("up", "--yes");
      const config = await k3sConfig(lab, hosts[1]);
      assert.deepEqual(
        [config.disable, config["secrets-encryption"]],
        [["traefik", "metrics-server"], true],
      );
      assert.ok(config["tls-san"].includes("api.example"));
      assert.match(await environmentOf(hosts[1], "k3s"), /^CONTAINERD_LOG_LEVEL=warn$/m);
      assert.equal(await kubectl("get nodes -o jsonpath={..capacity.pods}"), "88 88 88 88");
      assert.deepEqual(await etcdMembers(lab, server), ["built", hosts[0].name, hosts[1].name]);
    });

    it("rebuilds a stack whose state was lost, with no restart", async () => {
      const idOf = () =>
        kubectl("get node built -o 'jsonpath={.metadata.labels.k3span\\.io/cluster}'");
      const [id, before] = [await idOf(), await k3sRuns(lab, hosts)];
      rmSync(join(cluster.stateDir, ".pulumi"), { recursive: true });
      await cluster.json(...adoptArgs());
      assert.deepEqual((await cluster.json("up", "--yes")).plan, []);
      await healthy();
      assert.deepEqual([await idOf(), await k3sRuns(lab, hosts)], [id, before]);
    });

    it("hands it back so that it starts again by itself", async () => {
      await cluster.json("release", "--yes");
      await shell(lab, hosts[3], "systemctl restart k3s-agent");
      await awaitReady(4);
      assert.equal(await kubectl("get nodes -l k3span.io/cluster -o name"), "");
      assert.equal(await kubectl("get node edge-01 -o jsonpath={..capacity.pods}"), "88");
    });
  });
});
