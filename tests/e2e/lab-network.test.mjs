// The lab's own k3s, installed by hand: other suites rely on its network and add-ons being as k3s's.
import assert from "node:assert/strict";
import { eventually } from "./support/cluster.mjs";
import { assertClean, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const DUAL_STACK =
  "--cluster-cidr 10.42.0.0/16,fd00:42::/56 --service-cidr 10.43.0.0/16,fd00:43::/112";
const BACKENDS = {
  vxlan: { link: "flannel.1", mtu: 1450, port: 8472 },
  "wireguard-native": { link: "flannel-wg", mtu: 1420, port: 51820 },
  "host-gw": { link: "eth0", mtu: 1500 },
};

let lab, server, worker;

const kubectl = (args) => shell(lab, server, `k3s kubectl ${args}`);
const get = async (what) => JSON.parse(await kubectl(`get ${what} -o json`));
const apply = (object) => kubectl(`apply -f - <<'END'\n${JSON.stringify(object)}\nEND`);
const journal = (host) => shell(lab, host, "journalctl -u k3s -u k3s-agent -o cat");

/** Gives the installer's result. The node is named as its host. */
function install(host, flags = "", variables = "") {
  const role = host === server ? "server" : `agent --server https://${server.address}:6443`;
  const script = `curl -sfL https://get.k3s.io | K3S_TOKEN=a-token ${variables} sh -s - ${role} ${flags}`;
  return shell(lab, host, script);
}

async function uninstall() {
  for (const host of [worker, server]) {
    const script = 'for script in /usr/local/bin/k3s*-uninstall.sh; do "$script"; done';
    await lab.onHost(host.name, `${script}; rm -rf /etc/rancher; rmdir /var/lib/rancher`);
    // k3s's uninstaller leaves host-gw's routes, which would draw the next cluster's traffic.
    await shell(lab, host, "ip route flush root 10.42.0.0/16; ip -6 route flush root fd00:42::/56");
    await assertClean(lab, host);
    assert.equal(await shell(lab, host, "ip -o link | grep -E 'flannel|cni0' || true"), "");
    await eventually(() => shell(lab, host, "! pgrep -r R,S -x wireguard"), 10);
  }
}

/** Starts a pod that serves its own name, and gives its addresses. */
async function startPod(name, host, { volumes = [] } = {}) {
  const command = ["sh", "-c", `echo ${name} >/var/www/index.html && exec httpd -f -h /var/www`];
  const volumeMounts = volumes.map((volume) => ({
    name: volume.name,
    mountPath: `/${volume.name}`,
  }));
  const spec = {
    nodeSelector: { "kubernetes.io/hostname": host.name },
    terminationGracePeriodSeconds: 0,
    containers: [{ name, image: "busybox:1.37", command, volumeMounts }],
    volumes,
  };
  const metadata = { name, labels: { app: name } };
  await eventually(() => apply({ apiVersion: "v1", kind: "Pod", metadata, spec }));
  await kubectl(`wait --for=condition=Ready --timeout=120s pod/${name}`);
  return (await get(`pod ${name}`)).status.podIPs.map(({ ip }) => ip);
}

function useHosts() {
  before(async () => {
    lab = await sharedLab();
    [server, worker] = lab.hosts;
  });
  after(uninstall);
}

for (const [backend, { link, mtu, port }] of Object.entries(BACKENDS)) {
  describeSlow(`the lab's k3s with flannel's ${backend}`, () => {
    let far;
    const ping = (address) =>
      kubectl(
        `exec near -- ping -c 1 -W 2 -s ${mtu - (address.includes(":") ? 48 : 28)} ${address}`,
      );

    useHosts();

    it("carries full-sized packets of both families between two nodes' pods", async () => {
      const nodeIP = ({ address, address6 }) => `--node-ip ${address},${address6}`;
      await install(server, `--flannel-backend ${backend} ${DUAL_STACK} ${nodeIP(server)}`);
      await install(worker, nodeIP(worker));
      [, far] = await Promise.all([startPod("near", server), startPod("far", worker)]);
      assert.equal(far.length, 2);
      for (const address of far) await eventually(() => ping(address), 15);

      assert.match(await shell(lab, server, `ip route get ${far[0]}`), new RegExp(`dev ${link} `));
      assert.equal(await kubectl("exec far -- cat /sys/class/net/eth0/mtu"), `${mtu}\n`);
    });

    it("goes on while k3s is stopped, and after its start", async () => {
      // The journal also has the starts of earlier clusters on this host.
      const flannelStarts = async () =>
        (await journal(worker)).match(/Running flannel backend/g).length;
      const earlier = await flannelStarts();
      await shell(lab, worker, "systemctl stop k3s-agent");
      await ping(far[0]);
      await shell(lab, worker, "systemctl start k3s-agent");
      await eventually(async () => {
        assert.ok((await flannelStarts()) > earlier);
        await ping(far[0]);
      }, 20);
    });

    if (port) {
      it(`needs UDP ${port}`, async () => {
        const rule = `INPUT -p udp --dport ${port} -j DROP`;
        await shell(lab, worker, `iptables -I ${rule}`);
        await assert.rejects(ping(far[0]), /100% packet loss/);
        await shell(lab, worker, `iptables -D ${rule}`);
        await ping(far[0]);
      });
    }
  });
}

describeSlow("the lab's k3s and its add-ons", () => {
  const hasKind = async (name) => (await kubectl("get crd -o name")).includes(name);
  const metricsAre = (state) =>
    kubectl(
      `wait --for=condition=Available=${state} --timeout=90s apiservice/v1beta1.metrics.k8s.io`,
    );

  useHosts();

  it("is active before its kubelet is, and has Traefik's kinds only later", async () => {
    const flags = `--flannel-backend wireguard-native --flannel-external-ip`;
    await install(server, `${flags} --node-external-ip ${server.address}`);
    await assert.rejects(shell(lab, server, "curl -sf http://127.0.0.1:10248/healthz"));
    await eventually(() => kubectl(`wait --for=condition=Ready node/${server.name}`));
    assert.equal(await hasKind("helmchartconfigs.helm.cattle.io"), true);
    assert.equal(await hasKind("middlewares.traefik.io"), false);
    await install(worker, `--node-external-ip ${worker.address}`);
    await eventually(async () => assert.equal(await hasKind("middlewares.traefik.io"), true));
  });

  it("lets a pod find a Service on another node, a node and an outside host by name", async () => {
    await Promise.all([startPod("web", server), startPod("client", worker)]);
    await kubectl("expose pod web --port 80");
    const fetch = (url) => kubectl(`exec client -- timeout 5 wget -qO- ${url}`);
    const lookUp = (name) => kubectl(`exec client -- nslookup -type=a ${name}.`);
    const { clusterIP } = (await get("service web")).spec;
    await eventually(async () => {
      assert.ok((await lookUp("web.default.svc.cluster.local")).includes(clusterIP));
      assert.equal(await fetch("http://web"), "web\n");
    });
    assert.ok((await lookUp(server.name)).includes(server.address));
    assert.ok((await lookUp("host3.lab")).includes(lab.hosts[2].address));
  });

  it("binds a claim to a folder of the node's, and deletes that with the claim", async () => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
    await apply({
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "notes" },
      spec,
    });
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "notes" } }];
    await startPod("writer", worker, { volumes });
    await kubectl("exec writer -- sh -c 'echo kept >/data/note'");
    const { volumeName } = (await get("pvc notes")).spec;
    const folder = `/var/lib/rancher/k3s/storage/${volumeName}_default_notes`;
    assert.equal(await shell(lab, worker, `cat ${folder}/note`), "kept\n");

    await kubectl("delete pod/writer pvc/notes");
    await eventually(() => shell(lab, worker, `test ! -e ${folder}`));
  });

  it("deletes no Namespace while metrics-server reaches no kubelet", async () => {
    await metricsAre("True");
    const firewall = (action) =>
      Promise.all(
        [server, worker].map((host) =>
          shell(lab, host, `iptables ${action} INPUT ! -i lo -p tcp --dport 10250 -j REJECT`),
        ),
      );
    await firewall("-I");
    await metricsAre("False");
    await kubectl("create namespace stuck");
    await assert.rejects(kubectl("delete namespace stuck --timeout=12s"), /timed out/);
    assert.match(JSON.stringify((await get("namespace stuck")).status), /metrics\.k8s\.io/);
    await firewall("-D");
    await kubectl("wait --for=delete --timeout=120s namespace/stuck");
  });

  it("undoes changes to packaged objects at a start, and removes what is disabled", async () => {
    const isDefault = "storageclass.kubernetes.io/is-default-class";
    await kubectl(`annotate --overwrite storageclass local-path ${isDefault}=false mine=stays`);
    await install(server, "--disable metrics-server --flannel-backend wireguard-native");
    await eventually(async () => {
      const { annotations } = (await get("storageclass local-path")).metadata;
      assert.equal(annotations[isDefault], "true");
      assert.equal(annotations.mine, "stays");
      assert.equal(annotations["objectset.rio.cattle.io/owner-name"], "local-storage");
      assert.doesNotMatch(await kubectl("get apiservices,deployments -A -o name"), /metrics/);
    }, 20);
  });

  it("keeps the external address of a node that no longer has one", async () => {
    const described = /Annotations and labels have been set/g;
    const since = "journalctl -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID k3s)";
    await eventually(async () => assert.match(await shell(lab, server, since), described));
    const { annotations } = (await get(`node ${server.name}`)).metadata;
    assert.equal(annotations["k3s.io/external-ip"], server.address);
    assert.equal(annotations["flannel.alpha.coreos.com/public-ip-overwrite"], server.address);
  });
});

describeSlow("the lab's k3s and its tunnel", () => {
  const external = (address) => `--node-external-ip ${address}`;
  /** The name of the node whose kubelet answers. */
  const answerFor = async ({ name }) =>
    JSON.parse(await kubectl(`get --raw /api/v1/nodes/${name}/proxy/stats/summary`)).node.nodeName;

  useHosts();

  it("reaches a kubelet whose port is closed, while its node reaches the server", async () => {
    await install(server, `--flannel-external-ip ${external(server.address)}`);
    await shell(lab, worker, "iptables -I INPUT ! -i lo -p tcp --dport 10250 -j DROP");
    await install(worker, external(worker.address));
    await eventually(async () => assert.equal(await answerFor(worker), worker.name), 30);
    await shell(lab, worker, "iptables -D INPUT ! -i lo -p tcp --dport 10250 -j DROP");

    await shell(lab, worker, "systemctl stop k3s-agent");
    await assert.rejects(answerFor(worker));
    assert.match(await journal(server), /failed to find Session for client/);
  });

  it("leads to one kubelet for two nodes with one external address", async () => {
    await install(worker, external(server.address));
    await shell(lab, server, "systemctl restart k3s");
    await eventually(
      async () => assert.equal(await answerFor(worker), await answerFor(server)),
      60,
    );
  });
});

describeSlow("the lab's k3s, when a part fails after the server is active", () => {
  const exitsWith = (pattern) =>
    eventually(async () => assert.match(await journal(server), pattern), 40);

  useHosts();
  after(() => lab.setVxlan(server.name, true));

  it("exits on a bad kubelet-arg", async () => {
    await install(server, "--kubelet-arg no-such-flag=1");
    await exitsWith(/unknown flag: --no-such-flag[^]*kubelet exited/);
  });

  it("exits on a bad kube-proxy-arg", async () => {
    await install(server, "--kube-proxy-arg proxy-mode=none-such");
    await exitsWith(/kube-proxy exited/);
  });

  it("exits without the vxlan module", async () => {
    await lab.setVxlan(server.name, false);
    await install(server);
    await exitsWith(/flannel exited: failed to register flannel network: operation not supported/);
    await lab.setVxlan(server.name, true);
  });

  it("runs v1.35 on control groups v1 only with fail-cgroupv1=false", async () => {
    const channel = "INSTALL_K3S_CHANNEL=v1.35";
    const hasV2 =
      (await lab.onHost(server.name, "test -e /sys/fs/cgroup/cgroup.controllers")).code === 0;
    if (!hasV2) {
      await install(server, "", channel);
      await exitsWith(/not run on a host using cgroup v1/);
    }
    await install(server, "--kubelet-arg fail-cgroupv1=false", channel);
    await eventually(async () => {
      const { nodeInfo } = (await get(`node ${server.name}`)).status;
      assert.equal(nodeInfo.kubeletVersion, lab.nextMinorRelease);
    });
    await startPod("newest", server);
  });
});
