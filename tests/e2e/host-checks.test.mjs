// What the host scripts refuse, and what they leave on a host. They run without Pulumi, which is quick.
import assert from "node:assert/strict";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { ScriptedNode } from "./support/scripts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { itSlow } from "./support/slow.mjs";

describe("a host", () => {
  let lab, host;
  const node = (settings) => new ScriptedNode(lab, host, settings);
  const onHost = (script) => shell(lab, host, script);

  before(async () => {
    lab = await sharedLab();
    [host] = lab.hosts;
  });

  afterEach(() => lab.resetHost(host.name));

  it("is refused for each thing that would break its k3s, and left as it was", async () => {
    await succeeds(node().run("preflight", "check"));
    await lab.setVxlan(host.name, false);
    await onHost(`ip address add 10.42.0.12/24 dev eth0
      mkdir -p /etc/rancher/k3s/config.yaml.d /srv/pool
      echo 'node-name: old' >/etc/rancher/k3s/config.yaml.d/50-old.yaml
      mount -t tmpfs -o noexec,size=2g pool /srv/pool
      systemd-run -q busybox httpd -f -p 6443; until ss -lnt | grep -q :6443; do sleep 0.1; done`);
    await fails(node({ userConfig: { "data-dir": "/srv/pool/k3s" } }).run("preflight", "check"), [
      /address 10\.42\.0\.12 of eth0 is inside cluster-cidr 10\.42\.0\.0\/16/,
      /config\.yaml\.d\/50-old\.yaml would override/,
      /\/srv\/pool is mounted noexec/,
      /tcp port 6443, and another program has it: .*busybox/,
      /no VXLAN/,
    ]);
    assert.equal(await onHost("ls -A /srv/pool; ls /etc/rancher/k3s"), "config.yaml.d\n");
  });

  it("is refused offline without SELinux's policy, or with an installer that is too old for it", async () => {
    await onHost(`printf '#!/bin/sh\\necho Enforcing\\n' >/usr/local/bin/getenforce; chmod +x /usr/local/bin/getenforce
      printf '[Service]\\nExecStart=/bin/true\\n[Install]\\nWantedBy=multi-user.target\\n' >/etc/systemd/system/nm-cloud-setup.service
      systemctl -q enable nm-cloud-setup
      mkdir /var/cache/k3span; echo '# nm-cloud-setup' >/var/cache/k3span/install.sh`);
    await succeeds(node().run("preflight", "check"));
    await fails(node({ offline: true }).run("preflight", "check"), [
      /Install the package k3s-selinux/,
      /too old for a host with nm-cloud-setup/,
    ]);
  });

  it("keeps the files in its data folder when a first install fails", async () => {
    await onHost("mkdir -p /srv/pool/data; echo a >/srv/pool/photo; echo b >/srv/pool/data/film");
    const userConfig = { "data-dir": "/srv/pool" };
    await fails(node({ userConfig, privateAddress: "10.200.0.250" }).run("host", "install"), [
      /no interface has the address 10\.200\.0\.250/,
    ]);
    // An installer that has written its uninstaller, and then fails.
    await onHost("mkdir /etc/systemd/system/k3s.service.env");
    await fails(node({ userConfig }).run("host", "install"), [/could not install k3s/]);
    assert.equal(
      await onHost("find /srv/pool /usr/local/bin/k3s* /etc/rancher 2>/dev/null | sort"),
      "/srv/pool\n/srv/pool/data\n/srv/pool/data/film\n/srv/pool/photo\n",
    );
  });

  it("keeps what it had, what is mounted, and its tailnet's routes when k3s is uninstalled", async () => {
    const data = "/var/lib/rancher/k3s";
    await onHost(`mkdir -p '/mnt/a disk' ${data}/storage ${data}/server/manifests /etc/rancher/k3s
      mount --bind '/mnt/a disk' ${data}/storage
      echo old >${data}/storage/film; echo '# mine' >${data}/server/manifests/mine.yaml
      echo 'mirrors: {}' >/etc/rancher/k3s/registries.yaml; echo rules >/etc/rancher/k3s/audit.yaml
      printf '#!/bin/sh\necho "$*" >>/tailscale.log\n' >/usr/local/bin/tailscale; chmod +x /usr/local/bin/tailscale`);
    const registries = { configs: { "lab.registry": { auth: { password: "a-password" } } } };
    const server = node({ registries });
    await succeeds(server.run("host", "install"));
    await succeeds(server.run("service", "start"));
    await onHost(`mkdir -p ${data}/storage/pvc-1_a_b ${data}/server/db/snapshots /mnt/nas
      echo new >${data}/storage/pvc-1_a_b/rows
      mount --bind /mnt/nas ${data}/server/db/snapshots; echo saved >/mnt/nas/snapshot`);

    await succeeds(server.run("host", "uninstall"));
    const left = await onHost(
      "find /etc/rancher /var/lib/rancher /var/lib/kubelet /usr/local/bin/k3s* /tailscale.log ! -type d 2>/dev/null | sort",
    );
    assert.deepEqual(left.trim().split("\n"), [
      "/etc/rancher/k3s/audit.yaml",
      "/etc/rancher/k3s/registries.yaml",
      `${data}/server/db/snapshots/snapshot`,
      `${data}/server/manifests/mine.yaml`,
      `${data}/storage/film`,
      `${data}/storage/pvc-1_a_b/rows`,
    ]);
    assert.equal(await onHost("cat /etc/rancher/k3s/registries.yaml"), "mirrors: {}\n");
  });

  itSlow(
    "gets its last config back when a server's kubelet or flannel fails after it is active",
    async () => {
      await succeeds(node().run("host", "install"));
      await succeeds(node().run("service", "start"));
      for (const userConfig of [{ "kubelet-arg": "no-such-flag=1" }, { "flannel-conf": "/none" }]) {
        await fails(
          node({ userConfig }).run("service", "start", { is_new: false }),
          [/keeps exiting.*previous config is back/],
          { seconds: 180 },
        );
      }
      await eventually(() => onHost("curl -fs 127.0.0.1:10248/healthz"));
    },
  );

  it("fails the check after its start when it cannot reach its own public address", async () => {
    const config = { "node-external-ip": "198.18.9.9" };
    const server = node({ userConfig: config });
    await succeeds(server.run("host", "install"));
    await succeeds(server.run("service", "start"));
    await fails(server.checkNetwork({ config, serverConfig: {}, isServer: true, timeLimit: 8 }), [
      /do not reach the API at 10\.43\.0\.1.*198\.18\.9\.9, on TCP port 6443.*reach: private/,
    ]);
  });
});
