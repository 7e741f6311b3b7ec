// `reach: tailnet`, with the real tailscaled and flannel.
import assert from "node:assert/strict";
import { join } from "node:path";
import { startTailnet } from "../lab/tailnet/index.mjs";
import { reachable } from "./support/clouds.mjs";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { addOns, Farm, problemsIn } from "./support/farm.mjs";
import { assertClean } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("a cluster in a tailnet", function () {
  this.bail(true);
  let lab, tailnet;

  before(async () => {
    lab = await sharedLab();
    tailnet = await startTailnet(lab);
  });

  /** Without the part that tells clusters apart. */
  const deviceNames = async () =>
    (await tailnet.devices()).map(({ name }) => name.replace(/-[\da-f]{8}$/, "")).sort();

  async function newFarm(name, hosts, keys) {
    const farm = new Farm(lab, name, []);
    farm.hosts = hosts;
    await farm.initProject();
    farm.configure({ ssh: { user: lab.user, keyPath: lab.keyPath }, reach: "tailnet", ...keys });
    return farm;
  }

  async function assertChecks(farm) {
    const { checks } = await farm.json("check");
    const pods = checks.filter(({ kind }) => ["pods", "api", "node"].includes(kind));
    assert.deepEqual(
      [...new Set(pods.map(({ state }) => state))],
      ["passed"],
      JSON.stringify(pods),
    );
  }

  const awaitHealth = (farm) =>
    eventually(async () => assert.deepEqual(problemsIn(await farm.status()), []), 120);

  const assertLeft = (farm, node) =>
    eventually(async () => {
      await assertClean(lab, farm.hosts[node]);
      assert.equal(await farm.shell(node, "pgrep -l tailscaled; ip rule | grep 5190; :"), "");
    }, 45);

  describe("with an API key, a server on a cloud, and workers behind NAT", () => {
    let farm, nodes;
    const kubectl = (...words) => succeeds(farm.withCommand(["tunnel"], "kubectl", ...words));

    before(async () => {
      await lab.setChannel("stable", lab.versions.at(-2));
      const [barn, silo, hut, shed] = lab.hosts;
      farm = await newFarm(
        "spread",
        { barn, silo, hut, shed },
        {
          ssh: undefined,
          k3s: { config: { disable: ["traefik", "local-storage"] } },
          clouds: { openstack: { flavor: "m1.small" } },
        },
      );
      Object.assign(farm.env, lab.clouds.credentials);
      const ssh = { user: lab.user, keyPath: lab.keyPath };
      nodes = {
        main: { role: "master", cloud: "openstack" },
        barn: farm.entry("barn", "worker", { ssh }),
        silo: farm.entry("silo", "worker", { ssh }),
      };
      farm.configure({ nodes });
    });

    after(() => farm.wipe());

    it("makes no machine without a key", async () => {
      await fails(farm.up(), [/node main: needs a key to join the tailnet/]);
      assert.deepEqual(
        (await lab.clouds.list()).filter(({ urn }) => urn),
        [],
      );
    });

    it("is founded with the environment's key, and with a key of its own for each node", async () => {
      const env = { HEADSCALE_BASE_URL: tailnet.loginServer, HEADSCALE_API_KEY: tailnet.apiKey };
      const up = (...words) =>
        succeeds(
          farm.run(["pulumi", ...words, "--non-interactive", "--stack", farm.name], { env }),
        );
      await up("preview");
      assert.deepEqual(await deviceNames(), []);
      await up("up", "--yes", "--skip-preview", "--diff");

      assert.deepEqual(await deviceNames(), ["barn", "main", "silo"]);
      for (const { availableRoutes, approvedRoutes } of await tailnet.devices()) {
        assert.match(availableRoutes.join(), /^10\.42\.\d\.0\/24$/);
        assert.deepEqual(approvedRoutes, availableRoutes);
      }
      const keys = await tailnet.keys();
      assert.deepEqual(
        keys.map(({ reusable, used }) => [reusable, used]),
        Array(3).fill([false, true]),
      );
      // From here on, no command has that environment.
      await succeeds(farm.up("--expect-no-changes"));
    });

    it("has its API closed to the world", async () => {
      const { host } = (await farm.status()).nodes.main;
      const ports = [`tcp/${host}/22`, `tcp/${host}/6443`];
      assert.deepEqual(await reachable(lab, undefined, ports), [ports[0]]);
    });

    it("adds a box on the bench as planned", async () => {
      const { plan } = await farm.runAsPlanned(...farm.addition("hut", "worker"));
      assert.ok(plan[0].steps.includes("join-tailnet"));
    });

    it("shows no key in an output, a Node or a host's files", async () => {
      const traces = await farm.ask(
        "grep -rls hskey- /etc /var/lib/k3span /var/log /run/log /tmp /root /home; :",
      );
      assert.deepEqual(Object.values(traces).filter(Boolean), []);
      const state = await succeeds(farm.pulumi("stack", "export"));
      await kubectl("get", "nodes", "-o", "json");
      assert.doesNotMatch(farm.transcript + state, /hskey-/);
    });

    it("works once the boxes are at their sites, two of them behind one NAT", async () => {
      const sites = { barn: "north", silo: "south", hut: "south" };
      for (const [node, site] of Object.entries(sites))
        await lab.moveToSite(farm.hosts[node].name, site);
      await awaitHealth(farm);
      await eventually(() => assertChecks(farm));
      for (const node of Object.keys(sites)) {
        const overrides = JSON.stringify({ spec: { nodeName: node } });
        await kubectl(
          "run",
          node,
          "--image=busybox:1.37",
          "--restart=Never",
          `--overrides=${overrides}`,
          "--",
          "echo",
          `on ${node}`,
        );
        await eventually(async () => assert.equal(await kubectl("logs", node), `on ${node}\n`));
      }
      await kubectl("delete", "pods", "--all");
      await succeeds(farm.up("--expect-no-changes"));
    });

    it("upgrades them there, and passes over one that sleeps", async () => {
      const release = lab.versions.at(-1);
      await lab.setChannel("stable", release);
      await farm.sleep("silo");
      await succeeds(farm.k3span("upgrade", "--to", release, "--yes"));
      assert.ok(problemsIn(await farm.status()).includes("silo behind"));
      await farm.wake("silo");
      await eventually(() => succeeds(farm.withCommand(["exec", "silo"], "true")));
      await succeeds(farm.up());
      await awaitHealth(farm);
      const { barn, silo, hut } = await farm.binaries();
      assert.deepEqual([barn, silo, hut], [release, release, release]);
    });

    it("repairs one there", async () => {
      await farm.shell("barn", "systemctl stop k3s-agent");
      await farm.runAsPlanned("repair", "barn");
      assert.equal((await tailnet.keys()).length, 4);
      await awaitHealth(farm);
    });

    it("repairs one that was wiped and is back on the bench, and deletes its old device", async () => {
      await lab.resetHost(farm.hosts.hut.name);
      await succeeds(farm.k3span("repair", "hut", "--trust-new-keys", "--yes"));
      assert.deepEqual(await deviceNames(), ["barn", "hut", "main", "silo"]);
      await lab.moveToSite(farm.hosts.hut.name, "south");
      await awaitHealth(farm);
      await eventually(() => assertChecks(farm));
    });

    it("gives a cloud's worker a new machine, and leaves one device for it", async () => {
      await succeeds(
        farm.k3span("add-node", "--name", "rented", "--role", "worker", "--cloud", "openstack"),
      );
      await succeeds(farm.k3span("replace", "rented", "--yes"));
      assert.deepEqual(await deviceNames(), ["barn", "hut", "main", "rented", "silo"]);
      await assertChecks(farm);
      await succeeds(farm.k3span("remove-node", "rented", "--yes"));
    });

    it("removes them there, with the command and with plain pulumi, and deletes their devices", async () => {
      await succeeds(farm.k3span("remove-node", "hut", "--yes"));
      delete nodes.silo;
      farm.configure({ nodes });
      await succeeds(farm.up());
      assert.deepEqual(await deviceNames(), ["barn", "main"]);
      for (const node of ["hut", "silo"]) await assertLeft(farm, node);
    });

    it("leaves a host that was in the tailnet its login and its routes", async () => {
      await tailnet.install(farm.hosts.shed.name);
      const route = "10.200.0.0/24";
      await farm.shell(
        "shed",
        `tailscale up --login-server=${tailnet.loginServer} --auth-key=${await tailnet.authKey({})} --hostname=own --advertise-routes=${route}`,
      );
      await tailnet.approve("own", [route]);
      const settings = async () => {
        const { AdvertiseRoutes, RouteAll, NoSNAT, Hostname } = JSON.parse(
          await farm.shell("shed", "tailscale debug prefs"),
        );
        const { Self, BackendState } = JSON.parse(
          await farm.shell("shed", "tailscale status --json"),
        );
        return { AdvertiseRoutes, RouteAll, NoSNAT, Hostname, BackendState, key: Self.PublicKey };
      };
      const before = await settings();

      await succeeds(farm.k3span(...farm.addition("shed", "worker")));
      const device = (await tailnet.devices()).find(({ name }) => name === "own");
      assert.match(device.approvedRoutes.toSorted().join(), /^10.200.0.0\/24,10.42.\d.0\/24$/);
      assert.ok((await settings()).AdvertiseRoutes.includes(route));
      await assertChecks(farm);

      await succeeds(farm.k3span("remove-node", "shed", "--yes"));
      await eventually(() => assertClean(lab, farm.hosts.shed), 20);
      assert.deepEqual(await settings(), before);
      assert.deepEqual(await deviceNames(), ["barn", "main", "own"]);
    });

    it("refuses a second cluster with the same pod range, and leaves its host as it was", async () => {
      const authKey = await tailnet.authKey({ reusable: true });
      const second = await newFarm(
        "twin",
        { twin: lab.hosts[4] },
        { tailnet: { loginServer: tailnet.loginServer, authKey } },
      );
      second.configure({ nodes: { twin: second.entry("twin", "master") } });
      await fails(second.up(), [/inside this cluster's pod range 10.42.0.0\/16/], { seconds: 120 });
      await assertLeft(second, "twin");
      await second.wipe();
    });

    it("is destroyed by plain pulumi, from its state alone", async () => {
      await succeeds(
        farm.withCommand(["tunnel"], "pulumi", "destroy", "--yes", "--stack", farm.name),
      );
      await assertLeft(farm, "barn");
      assert.deepEqual(
        (await deviceNames()).filter((name) => name !== "twin"),
        ["own"],
      );
    });
  });

  describe("with a reusable key, and servers of one's own", () => {
    let farm;

    before(async () => {
      const [main, peer1, peer2, barn] = lab.hosts;
      farm = await newFarm(
        "keyed",
        { main, peer1, peer2, barn },
        {
          k3s: { config: { disable: addOns, "cluster-cidr": "10.44.0.0/16" } },
        },
      );
      farm.configure({
        nodes: { main: farm.entry("main", "master", { ha: true }) },
      });
    });

    after(() => farm.wipe());

    it("names a key that is refused, and leaves the host as it was", async () => {
      farm.configure({
        tailnet: { loginServer: tailnet.loginServer, authKey: "hskey-auth-wrong" },
      });
      await fails(farm.up(), [/node main: could not log in to the tailnet/], { seconds: 150 });
      await assertLeft(farm, "main");
    });

    it("leaves the tailnet when k3s cannot be installed", async () => {
      const authKey = await tailnet.authKey({ reusable: true });
      farm.configure({ tailnet: { loginServer: tailnet.loginServer, authKey } });
      const curl = `case $* in *-fsSL*get.k3s.io*) exit 7 ;; esac; exec /usr/bin/curl "$@"`;
      await farm.shell(
        "main",
        `printf '#!/bin/sh\\n%s\\n' '${curl}' >/usr/local/bin/curl; chmod +x /usr/local/bin/curl`,
      );
      await fails(farm.up(), [/could not install k3s/], { seconds: 150 });
      await farm.shell("main", "rm /usr/local/bin/curl");
      await assertLeft(farm, "main");
    });

    it("names a route that is not approved, and goes on once the rule is there", async () => {
      await fails(
        farm.up(),
        [
          /not approved the route to its pods, 10.44.0.0\/24/,
          /"autoApprovers": {"routes":{"10.44.0.0\/16"/,
        ],
        { seconds: 150 },
      );
      await tailnet.autoApprove(["10.44.0.0/16"]);
      await succeeds(farm.pulumi("preview"));
      farm.configure({
        nodes: {
          main: farm.entry("main", "master", { ha: true }),
          peer1: farm.entry("peer1", "ha"),
          peer2: farm.entry("peer2", "ha"),
        },
      });
      await succeeds(farm.up());
      await succeeds(farm.k3span(...farm.addition("barn", "worker")));
      await assertChecks(farm);
      assert.doesNotMatch(farm.transcript, /hskey-/);
    });

    it("keeps etcd on the servers' own network, also when a device offers a route to that", async () => {
      const peers = await farm.shell(
        "main",
        "ss -Htn state established '( dport = :2380 )' | awk '{ print $4 }' | sort -u",
      );
      const { peer1, peer2 } = farm.hosts;
      assert.equal(peers, `${peer1.address}:2380\n${peer2.address}:2380\n`);
      const router = lab.hosts[5];
      await tailnet.install(router.name);
      await succeeds(
        lab.onHost(
          router.name,
          `tailscale up --login-server=${tailnet.loginServer} --auth-key=${await tailnet.authKey({})} --hostname=router --advertise-routes=10.200.0.0/24`,
        ),
      );
      await tailnet.approve("router", ["10.200.0.0/24"]);
      await eventually(async () =>
        assert.match(await farm.shell("main", "ip route show table 52"), /10.200.0.0\/24/),
      );
      assert.doesNotMatch(await farm.shell("main", `ip route get ${peer1.address}`), /tailscale0/);
      await tailnet.approve("router", []);
      await lab.resetHost(router.name);
    });

    it("gives a box at its site a new SSH key, and takes it through a restore", async () => {
      await lab.moveToSite(farm.hosts.barn.name, "north");
      await awaitHealth(farm);
      const [key, backup] = ["new-key", "backup.tar.gz"].map((name) => join(farm.dir, name));
      await succeeds(farm.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key]));
      assert.deepEqual((await farm.json("rotate-ssh-key", "--ssh-key", key, "--yes")).skipped, []);
      await succeeds(farm.k3span("backup", backup));
      await farm.runAsPlanned("restore", backup);
      await awaitHealth(farm);
      await assertChecks(farm);
    });

    it("reaches and removes it while its usual server is down", async () => {
      await farm.sleep("main");
      await eventually(
        async () => assert.equal((await farm.status()).nodes.barn.state, "ready"),
        180,
      );
      await succeeds(farm.k3span("remove-node", "barn", "--yes"));
      await assertLeft(farm, "barn");
      await farm.wake("main");
    });

    it("is destroyed", async () => {
      await awaitHealth(farm);
      await succeeds(farm.k3span("destroy", "--yes"));
      for (const node of ["main", "peer1", "peer2"]) await assertLeft(farm, node);
    });
  });
});
