// A virtual address for the API, held by Debian's keepalived.
import assert from "node:assert/strict";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { checkout } from "../support/files.mjs";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { addOns, Farm, problemsIn } from "./support/farm.mjs";
import { assertClean, k3sConfig } from "./support/hosts.mjs";
import { offerDebianPackage } from "./support/packages.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const vip = "10.200.0.200";

describeSlow("a virtual address for the API", function () {
  this.bail(true);
  let lab, farm, nodes;

  async function holders() {
    const found = await farm.ask(`ip -o address show to ${vip}`);
    return Object.keys(found).filter((node) => found[node]);
  }

  async function soleHolder() {
    const all = await holders();
    assert.equal(all.length, 1, `The address is held by [${all}].`);
    return all[0];
  }

  /** The seconds until a request through the address succeeds. */
  async function secondsUntilAnswer() {
    const read = `kubectl --kubeconfig ${farm.kubeconfig} --request-timeout 1s get namespace default`;
    const started = Date.now();
    await succeeds(
      lab.exec(["timeout", "60", "sh", "-c", `until timeout 2 ${read}; do sleep 0.2; done`], {
        env: farm.env,
      }),
    );
    return (Date.now() - started) / 1000;
  }

  async function startFarm(name, names) {
    farm = new Farm(lab, name, names);
    await farm.initProject();
    farm.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      reach: "private",
      k3s: { version: lab.versions.at(-2), config: { disable: addOns } },
    });
    for (const host of Object.values(farm.hosts)) await offerDebianPackage(lab, host, "keepalived");
  }

  before(async () => (lab = await sharedLab()));

  describe("in a running cluster", () => {
    before(async () => {
      await startFarm("floating", ["main", "peer1", "peer2", "barn", "peer3"]);
      nodes = {
        main: farm.entry("main", "master"),
        peer1: farm.entry("peer1", "ha"),
        peer2: farm.entry("peer2", "ha"),
        barn: farm.entry("barn", "worker"),
      };
      farm.configure({ nodes });
      await succeeds(farm.up());
    });

    after(() => farm.wipe());

    it("is refused when it is in use, or on no server's network", async () => {
      const refusals = {
        [lab.hosts[5].address]: /apiVip \S+ is in use, by the machine/,
        "192.168.77.7": /not an address on any of its networks \(10.200.0.0/,
        "10.200.0.255": /not an address on any of its networks/,
      };
      const disturbed = await farm.disturbedBy(async () => {
        for (const [apiVip, message] of Object.entries(refusals)) {
          farm.configure({ apiVip });
          await fails(farm.k3span("up", "--yes"), [message]);
        }
      });
      assert.deepEqual(disturbed, []);
      assert.deepEqual(problemsIn(await farm.status()), []);
    });

    it("is turned on as planned, and is in the kubeconfig and the workers' joins", async () => {
      farm.configure({ apiVip: vip });
      const { plan } = await farm.runAsPlanned("up");
      assert.ok(!plan.find(({ node }) => node === "barn").steps.includes("restart"));
      const { clusters } = await farm.fetchKubeconfig();
      assert.equal(clusters[0].cluster.server, `https://${vip}:6443`);
      assert.equal((await k3sConfig(lab, farm.hosts.barn)).server, `https://${vip}:6443`);
      assert.equal(Object.keys(await farm.readiness()).length, 4);
      const status = await farm.status();
      assert.deepEqual(problemsIn(status), []);
      assert.equal(status.nodes[await soleHolder()].holdsVip, true);
      await succeeds(farm.up("--expect-no-changes"));
    });

    it("answers again within 15 s of its holder losing power, three times over", async () => {
      for (let round = 0; round < 3; round++) {
        const holder = await soleHolder();
        await farm.sleep(holder);
        const seconds = await secondsUntilAnswer();
        console.log(`      ${holder} lost power, and the API answered after ${seconds} s`);
        assert.ok(seconds <= 15);
        await farm.wake(holder);
        await eventually(() => farm.shell(holder, "systemctl is-active keepalived-k3span"));
        assert.notEqual(await soleHolder(), holder);
      }
    });

    it("leaves a server whose API hangs, and outlasts a crash of k3s", async () => {
      const holder = await soleHolder();
      await farm.shell(holder, "kill -STOP $(systemctl show -p MainPID --value k3s)");
      await eventually(async () => assert.notEqual(await soleHolder(), holder), 30);
      await secondsUntilAnswer();
      const run = () =>
        farm.shell(holder, "systemctl show -p InvocationID --value keepalived-k3span");
      const before = await run();
      await farm.shell(holder, "kill -KILL $(systemctl show -p MainPID --value k3s)");
      await eventually(async () => {
        await farm.shell(holder, "systemctl is-active keepalived-k3span");
        assert.notEqual(await run(), before);
      });
    });

    it("shows no failure to a client that retries once, during an upgrade", async () => {
      farm.configure({ k3s: { version: lab.versions.at(-1), config: { disable: addOns } } });
      const program = join(checkout, "tests/e2e/support/retrying-client.mjs");
      const client = lab.spawn(["node", program, farm.kubeconfig]);
      const report = json(client.stdout);
      await succeeds(farm.k3span("up", "--yes")).finally(() => client.stdin.end());
      const { requests, retried, failures } = await report;
      console.log(`      ${requests} requests, of which ${retried} were repeated`);
      assert.deepEqual(failures, []);
      assert.ok(requests > 100 && retried > 0);
      assert.match(await succeeds(farm.k3span("check")), /passed/i);
    });

    it("keeps up with a server that joins, and with its holder leaving", async () => {
      await succeeds(farm.k3span(...farm.addition("peer3", "ha")));
      const leaving = await soleHolder();
      delete nodes[leaving];
      farm.configure({ nodes });
      await succeeds(farm.up());
      await assertClean(lab, farm.hosts[leaving]);
      for (const node of Object.keys(nodes))
        await farm.shell(node, "systemctl stop keepalived-k3span || :");
      await eventually(async () => assert.equal(await soleHolder(), "peer3"), 10);
      await secondsUntilAnswer();
      await farm.ask("systemctl start keepalived-k3span || :");
    });

    it("is named by status when two servers hold it", async () => {
      const holder = await soleHolder();
      await farm.shell(
        holder,
        `nft 'add table ip deaf; add chain ip deaf out { type filter hook output priority 0; }; add rule ip deaf out ip protocol 112 drop'`,
      );
      await eventually(async () => assert.equal((await holders()).length, 2), 20);
      assert.deepEqual(problemsIn(await farm.status()), ["cluster vip"]);
      await farm.shell(holder, "nft delete table ip deaf");
      await eventually(soleHolder, 10);
    });

    it("is gone after a destroy", async () => {
      await succeeds(farm.k3span("destroy", "--yes"));
      assert.deepEqual(await holders(), []);
      for (const host of Object.values(farm.hosts)) await assertClean(lab, host);
    });
  });

  describe("in a new cluster under OpenRC", () => {
    before(async () => {
      await lab.resetHost(lab.hosts[0].name, { openRc: true });
      await startFarm("founded", ["main", "barn"]);
      farm.configure({
        nodes: { main: farm.entry("main", "master"), barn: farm.entry("barn", "worker") },
      });
    });

    after(() => farm.wipe());

    it("is refused before anything is installed, when it is in use", async () => {
      farm.configure({ apiVip: lab.hosts[5].address });
      await fails(farm.up(), [/is in use/], { seconds: 120 });
      await assertClean(lab, farm.hosts.main);
    });

    it("is joined by the first worker, and comes back after a restart", async () => {
      farm.configure({ apiVip: vip });
      await succeeds(farm.up());
      await farm.fetchKubeconfig();
      assert.deepEqual(await farm.readiness(), { barn: true, main: true });
      await succeeds(farm.k3span("rotate-certs", "--yes"));
      assert.deepEqual(await holders(), ["main"]);
    });

    it("is turned off again", async () => {
      farm.configure({ apiVip: undefined });
      await succeeds(farm.up());
      assert.deepEqual(await holders(), []);
      await farm.fetchKubeconfig();
      assert.deepEqual(await farm.readiness(), { barn: true, main: true });
    });
  });
});
