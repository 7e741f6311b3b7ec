// The lab's own tailnet and sites, used by hand: other suites rely on them being as the originals.
import assert from "node:assert/strict";
import { startTailnet } from "../lab/tailnet/index.mjs";
import { eventually, fails, jsonOf, succeeds } from "./support/cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const REQUEST = `const [url, options] = JSON.parse(process.argv[1]);
  const response = await fetch(url, options);
  console.log(JSON.stringify({ status: response.status, text: await response.text() }));`;

let lab, tailnet;

const shell = (host, script) => succeeds(lab.onHost(host, script));
const statusOf = async (host) => JSON.parse(await shell(host, "tailscale status --json"));
const addressOf = async (host) => (await statusOf(host)).TailscaleIPs[0];
const peersOf = async (host) => Object.values((await statusOf(host)).Peer ?? {});
const deviceOf = async (host) => (await tailnet.devices()).find(({ name }) => name === host);

const logIn = (host, key) =>
  lab.onHost(
    host,
    `tailscale up --login-server=${tailnet.loginServer} --auth-key=${key} --hostname=${host} \\
      --accept-dns=false --accept-routes --snat-subnet-routes=false --timeout=60s`,
  );

async function isRefused(host, key, reason) {
  await fails(logIn(host, key), [reason]);
  // tailscaled goes on trying that key, and would give its error to the next login.
  await shell(host, "systemctl restart tailscaled");
}

async function join(host) {
  await tailnet.install(host);
  await succeeds(logIn(host, await tailnet.authKey()));
}

const connectToSsh = (address) =>
  `timeout 3 bash -c 'exec 3<>/dev/tcp/${address}/22 && head -c 4 <&3' | grep -qx SSH-`;
const reaches = (host, address) => eventually(() => shell(host, connectToSsh(address)), 60);
const cannotReach = (host, address) => fails(lab.onHost(host, connectToSsh(address)), []);

/** Calls Headscale's API from `lab exec`. */
async function api(method, path, body, key = tailnet.apiKey) {
  const options = {
    method,
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify(body),
  };
  const request = JSON.stringify([`${tailnet.loginServer}/api/v1/${path}`, options]);
  const node = [process.execPath, "--input-type=module", "-e", REQUEST, request];
  const { status, text } = await jsonOf(lab.exec(node));
  return { status, body: text.startsWith("{") ? JSON.parse(text) : text };
}

function useTailnet(hosts) {
  before(async () => {
    lab = await sharedLab();
    tailnet = await startTailnet(lab);
  });
  after(() => Promise.all(hosts.map((host) => lab.resetHost(host))));
}

describeSlow("the lab's tailnet across sites", () => {
  const [home, office] = ["host1", "host2"];
  const route = "10.77.0.0/24";
  let instance, cloud;

  useTailnet([home, office]);
  before(async () => {
    const inputs = { name: "tailnet", serverType: "cx22", image: "debian-12" };
    instance = await lab.clouds.create("hcloud:index/server:Server", inputs);
    cloud = (await lab.clouds.list()).find(({ properties }) => properties.id === instance.id).host;
    await eventually(() => shell(cloud, "cloud-init status --wait"));
    await Promise.all([home, office, cloud].map(join));
  });
  after(() => instance && lab.clouds.remove(instance.id));

  it("puts hosts behind routers that let them out and nothing in", async () => {
    const moves = [lab.moveToSite(home, "home"), lab.moveToSite(office, "office")];
    assert.deepEqual(await Promise.all(moves), ["192.168.1.100", "192.168.1.100"]);

    await shell(home, "curl -fsS https://get.k3s.io");
    await reaches(home, instance.ipv4Address);
    await cannotReach(home, lab.hosts[2].address);
    for (const address of [lab.hosts[0].address, "192.168.1.100"]) {
      await fails(lab.exec(["sh", "-c", connectToSsh(address)]), []);
      await cannotReach(cloud, address);
    }
  });

  it("connects both of them and a cloud's machine", async () => {
    for (const from of [home, office, cloud]) {
      for (const to of [home, office, cloud].filter((host) => host !== from)) {
        await reaches(from, await addressOf(to));
      }
      const online = (await peersOf(from)).map((peer) => peer.Online);
      assert.deepEqual(online, [true, true]);
    }
    const ping = `tailscale ping -c 30 ${await addressOf(office)}`;
    assert.match(await shell(home, ping), /via 198\.18\.4\.\d+:\d+/);
  });

  it("carries a route only while it is both advertised and approved", async () => {
    await shell(office, "ip address add 10.77.0.1/32 dev lo");
    await shell(office, `tailscale set --advertise-routes=${route}`);
    await eventually(async () =>
      assert.deepEqual((await deviceOf(office)).availableRoutes, [route]),
    );
    await cannotReach(home, "10.77.0.1");

    await tailnet.approve(office, [route]);
    await reaches(home, "10.77.0.1");
    const asPeer = (await peersOf(home)).find((peer) => peer.HostName === office);
    for (const seen of [asPeer, (await statusOf(office)).Self]) {
      assert.deepEqual(seen.PrimaryRoutes, [route]);
      assert.ok(seen.AllowedIPs.includes(route));
    }

    await shell(office, "tailscale set --advertise-routes=");
    await eventually(() => cannotReach(home, "10.77.0.1"), 20);
    assert.deepEqual((await deviceOf(office)).approvedRoutes, [route]);
  });

  it("approves the routes within the policy's ranges, earlier and later ones", async () => {
    const approved = (host, routes) =>
      eventually(async () => assert.deepEqual((await deviceOf(host)).approvedRoutes, routes), 20);
    await shell(home, "tailscale set --advertise-routes=10.78.1.0/24,10.79.0.0/24");
    await eventually(async () => assert.equal((await deviceOf(home)).availableRoutes.length, 2));
    await tailnet.autoApprove(["10.78.0.0/16"]);
    await approved(home, ["10.78.1.0/24"]);
    await shell(cloud, "tailscale set --advertise-routes=10.78.2.0/24");
    await approved(cloud, ["10.78.2.0/24"]);
  });

  it("shows a host offline while its power is cut, and keeps its address", async () => {
    const address = await addressOf(office);
    await lab.stopHost(office);
    await eventually(async () => assert.equal((await deviceOf(office)).online, false));
    await lab.startHost(office);
    await reaches(home, address);
  });

  it("parts a deleted device from its peers", async () => {
    for (const [host, left] of [
      [cloud, [office]],
      [office, []],
    ]) {
      const { id, ipAddresses } = await deviceOf(host);
      assert.deepEqual(await api("DELETE", `node/${id}`), { status: 200, body: {} });
      await eventually(async () => {
        assert.deepEqual(
          (await peersOf(home)).map((peer) => peer.HostName),
          left,
        );
        assert.deepEqual(await peersOf(host), []);
      }, 20);
      await cannotReach(home, ipAddresses[0]);
    }
  });

  it("lets hosts share a site, and brings one back by a reset", async () => {
    await reaches(home, await lab.moveToSite(office, "home"));
    await lab.resetHost(home);
    await succeeds(lab.exec(["sh", "-c", connectToSsh(lab.hosts[0].address)]));
  });
});

describeSlow("the lab's tailnet and its stand-in for Headscale", () => {
  const [first, second] = ["host1", "host2"];
  let user;

  useTailnet([first, second]);
  before(async () => {
    await Promise.all([first, second].map(tailnet.install));
    ({ user } = (await api("POST", "user", { name: "farm" })).body);
  });

  it("refuses as Headscale does", async () => {
    assert.deepEqual(await api("GET", "node", undefined, "wrong"), {
      status: 401,
      body: "Unauthorized",
    });
    assert.deepEqual((await api("GET", "user?name=farm")).body, { users: [user] });
    assert.deepEqual((await api("GET", "user?name=nobody")).body, { users: [] });
    assert.equal(user.id, "1");
    for (const [request, status, message] of [
      [["POST", "user", { name: "farm" }], 500, /UNIQUE constraint/],
      [["POST", "preauthkey", { user: "farm" }], 400, /invalid value/],
      [["POST", "preauthkey", { user: "9" }], 500, /user not found/],
      [["POST", "preauthkey", {}], 500, /tagged or owned/],
      [["POST", "node/9/approve_routes", { routes: [] }], 400, /no longer exists/],
      [["POST", "node/9/expire"], 500, /no longer exists/],
      [["DELETE", "node/9"], 404, /node not found/],
      [["DELETE", "node/host1"], 400, /type mismatch/],
    ]) {
      const answer = await api(...request);
      assert.equal(answer.status, status, JSON.stringify(request));
      assert.match(answer.body.message, message);
    }
  });

  it("admits nobody with a wrong key, or with one that was given no expiration", async () => {
    await isRefused(first, "wrong", /invalid pre auth key/);
    const { preAuthKey } = (await api("POST", "preauthkey", { user: user.id })).body;
    await isRefused(first, preAuthKey.key, /authkey expired/);
    assert.deepEqual(await tailnet.devices(), []);
  });

  it("admits one host with a key, unless that is reusable", async () => {
    const single = await tailnet.authKey();
    await succeeds(logIn(first, single));
    await isRefused(second, single, /authkey already used/);
    assert.equal((await tailnet.keys()).find(({ key }) => key === single).used, true);

    const reusable = await tailnet.authKey({ reusable: true });
    await succeeds(logIn(second, reusable));
    await shell(first, "tailscale logout");
    await succeeds(logIn(first, reusable));
    assert.deepEqual(
      (await tailnet.devices()).map(({ id }) => id),
      ["1", "2"],
    );
    await reaches(second, "100.64.0.1");
  });

  it("takes disableExpiry from the query, and expires a node that has it in the body", async () => {
    const { id } = await deviceOf(first);
    const kept = await api("POST", `node/${id}/expire?disableExpiry=true`);
    assert.equal(kept.body.node.expiry, null);
    await reaches(second, "100.64.0.1");

    await api("POST", `node/${id}/expire`, { disableExpiry: true });
    await eventually(
      async () => assert.equal((await statusOf(first)).BackendState, "NeedsLogin"),
      20,
    );
    await cannotReach(second, "100.64.0.1");
  });
});

describeSlow("the lab's tailnet under flannel's extension backend", () => {
  const [server, worker] = ["host1", "host2"];
  const flannelConf = {
    Network: "10.42.0.0/16",
    EnableIPv4: true,
    Backend: {
      Type: "extension",
      PostStartupCommand: "tailscale set --accept-routes --advertise-routes=$SUBNET",
    },
  };
  const kubectl = (args) => shell(server, `k3s kubectl ${args}`);

  const install = (host, flags) =>
    lab.onHost(
      host,
      `echo '${JSON.stringify(flannelConf)}' >/etc/flannel.json
      curl -sfL https://get.k3s.io | K3S_TOKEN=a-token sh -s - ${flags} \\
        --flannel-iface tailscale0 --flannel-conf /etc/flannel.json`,
    );

  async function startPod(name, nodeName) {
    const overrides = JSON.stringify({ spec: { nodeName } });
    await eventually(() =>
      kubectl(`run ${name} --image=busybox:1.37 --overrides='${overrides}' -- sleep 1h`),
    );
    await kubectl(`wait --for=condition=Ready --timeout=180s pod/${name}`);
    return kubectl(`get pod ${name} -o jsonpath={.status.podIP}`);
  }

  useTailnet([server, worker]);

  it("does not start k3s without the interface", async () => {
    await fails(install(server, "server"), []);
    assert.match(await shell(server, "journalctl -u k3s"), /unable to find interface tailscale0/);
    await shell(server, "k3s-uninstall.sh");
  });

  it("carries full-sized packets between pods, also after a worker moves to a site", async () => {
    await Promise.all([server, worker].map(join));
    await tailnet.autoApprove([flannelConf.Network]);
    const [serverAddress, workerAddress] = await Promise.all([server, worker].map(addressOf));
    const serverFlags = `--cluster-init --node-ip ${lab.hosts[0].address} --node-external-ip ${serverAddress}`;
    const workerFlags = `--node-ip ${workerAddress} --node-external-ip ${workerAddress}`;
    await succeeds(install(server, `server ${serverFlags}`));
    await succeeds(install(worker, `agent --server https://${serverAddress}:6443 ${workerFlags}`));

    const [near] = await Promise.all([startPod("near", server), startPod("far", worker)]);
    const ping = () => kubectl(`exec far -- ping -c 1 -W 2 -s ${1280 - 28} ${near}`);
    await eventually(ping);
    assert.equal(await kubectl("exec far -- cat /sys/class/net/eth0/mtu"), "1280\n");
    assert.match(await shell(worker, `ip route get ${near}`), /dev tailscale0 /);

    await lab.moveToSite(worker, "home");
    await eventually(ping, 180);
    const lookUp = "exec far -- nslookup kubernetes.default.svc.cluster.local";
    assert.match(await eventually(() => kubectl(lookUp)), /10\.43\.0\.1\n/);
  });
});
