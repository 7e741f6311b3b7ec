// Each fault, during an add, a removal and an upgrade. A cloud's refusal is in cloud-requests.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { damageDownloads } from "../lab/services/downloads.mjs";
import { startPostgres } from "./support/backends.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { closePort, dropConnections, fillDisk, reboot, when } from "./support/faults.mjs";
import { assertClean, k3sConfig } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const notes = "/etc/rancher/k3s/k3span";
const installing = `[ -f ${notes}/owner ]`;
const draining = `grep -qx shed ${notes}/leaving`;
const dropped = (node) => new RegExp(`node ${node}: the SSH connection dropped`);
const password = "the backend's password";

describeSlow("faults", () => {
  let lab, postgres, cluster, main, barn, shed, secrets;

  const add = () => cluster.addNode({ name: "shed", role: "worker", host: shed.address });
  const remove = () => cluster.k3span("remove-node", "shed", "--yes");
  const upgrade = (...flags) => cluster.k3span("upgrade", "--yes", ...flags);

  /** `fault` resolves once it has struck, with what ends it if it lasts. */
  async function strikes(command, message, fault) {
    const [, end] = await Promise.all([fails(command(), [message], { seconds: 300 }), fault]);
    if (typeof end === "function") await end();
  }
  const prevents = async (command, message, fault) => strikes(command, message, await fault);

  const noDownloads = () => lab.setDownloads(false).then(() => () => lab.setDownloads(true));
  const damagedDownloads = () => {
    damageDownloads(lab.name, true);
    return () => damageDownloads(lab.name, false);
  };
  const noApi = () => closePort(lab, main, 6443);
  const noBackend = (host, condition) =>
    when(lab, host, condition).then(() => closePort(lab, undefined, 5432));

  async function assertWhole(...names) {
    const ready = Object.fromEntries(["main", "barn", ...names].map((name) => [name, true]));
    await eventually(async () => assert.deepEqual(await cluster.readiness(), ready));
    await cluster.get("configmap", "precious");
  }
  async function addSucceeds() {
    await succeeds(add());
    await assertWhole("shed");
  }
  async function removalSucceeds() {
    await succeeds(remove());
    await assertWhole();
    await assertClean(lab, shed);
  }
  async function upgradeSucceeds(version, ...flags) {
    await succeeds(upgrade(...flags));
    await assertWhole();
    for (const { spec, status } of (await cluster.get("nodes")).items)
      assert.deepEqual([status.nodeInfo.kubeletVersion, spec.unschedulable], [version, undefined]);
  }

  before(async () => {
    lab = await sharedLab();
    [main, barn, shed] = lab.hosts;
    postgres = await startPostgres(lab, password);
    cluster = new TestCluster(lab, "frail", { ownBackend: true });
    cluster.env.PULUMI_BACKEND_URL = postgres.url;
    const ssh = { user: lab.user, keyPath: lab.keyPath };
    const nodes = {
      main: { role: "master", host: main.address, ssh },
      barn: { role: "worker", host: barn.address, ssh },
    };
    const input = JSON.stringify({ nodes, k3s: { version: "v1.33" } });
    await succeeds(cluster.launch("addNode", ["-"], { input }));
    await cluster.fetchKubeconfig();
    await cluster.kubectl("create", "configmap", "precious");
    const config = await k3sConfig(lab, main);
    const key = readFileSync(lab.keyPath, "utf8").split("\n")[3];
    secrets = [config.token, config["agent-token"], key, password, encodeURIComponent(password)];
  });

  afterEach(() => {
    for (const secret of secrets) assert.ok(!cluster.transcript.includes(secret));
  });

  after(async () => {
    await postgres.stop();
    await Promise.all([main, barn, shed].map(({ name }) => lab.resetHost(name)));
  });

  it("an add outlasts a failed download, a corrupt one, a full disk and a dropped connection", async () => {
    await prevents(add, /node shed: could not install k3s \S+\. Check/, noDownloads());
    await prevents(add, /node shed: could not install k3s[^]*sha256/, damagedDownloads());
    await prevents(add, /node shed: [^]*MiB free/, fillDisk(lab, shed, "/var/lib/rancher"));
    await strikes(add, dropped("shed"), dropConnections(lab, shed, installing));
    await addSucceeds();
  });

  it("a removal outlasts an API outage, a full disk and a dropped connection", async () => {
    await prevents(remove, /No server answers[^]*node main: its API is not ready/, noApi());
    await prevents(remove, /node main: [^]*disk is full/, fillDisk(lab, main, notes));
    await strikes(remove, dropped("main"), dropConnections(lab, main, draining));
    await removalSucceeds();
  });

  it("an add outlasts a reboot and an API outage", async () => {
    await strikes(add, dropped("shed"), reboot(lab, shed, installing));
    await prevents(add, /node shed: cannot reach the server/, noApi());
    await addSucceeds();
  });

  it("a removal outlasts a reboot of the server", async () => {
    await strikes(remove, dropped("main"), reboot(lab, main, draining));
    await removalSucceeds();
  });

  it("an add and a removal outlast a state backend that goes away", async () => {
    await strikes(add, /state could not be/, noBackend(shed, installing));
    await addSucceeds();
    await strikes(remove, /state could not be/, noBackend(main, draining));
    await removalSucceeds();
  });

  it("an upgrade outlasts a senseless channel, bad downloads, an API outage and a backend that goes away", async () => {
    const version = lab.versions[1];
    const pinned = () => upgrade("--to", version);
    await lab.setChannel("v1.35", "<html>");
    await fails(upgrade("--to", "v1.35"), [/channel "v1.35".*names no release/]);
    await prevents(pinned, /node (main|barn): could not install k3s/, noDownloads());
    await prevents(pinned, /could not install k3s[^]*sha256/, damagedDownloads());
    await assertWhole();
    await prevents(pinned, /main: its API is not ready/, noApi());
    const installed = `k3s --version | grep -qF ${version}`;
    await strikes(pinned, /state could not be/, noBackend(barn, installed));
    await upgradeSucceeds(version, "--to", version);
  });

  it("an upgrade outlasts a dropped connection, a full disk and a reboot", async () => {
    const version = lab.versions[2];
    const pinned = () => upgrade("--to", version);
    const restarting = `grep -qF ${version} ${notes}/version`;
    await strikes(pinned, dropped("main"), dropConnections(lab, main, restarting));
    await prevents(pinned, /node barn: its disk is full/, fillDisk(lab, barn, "/etc/rancher/k3s"));
    await strikes(pinned, dropped("barn"), reboot(lab, barn, restarting));
    await upgradeSucceeds(version, "--to", version);
    await succeeds(cluster.k3span("status"));
  });
});
