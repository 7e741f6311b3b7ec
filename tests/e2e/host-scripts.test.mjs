// The host scripts on machines as people have them: odd accounts, firewalls, OpenRC and BusyBox.
import assert from "node:assert/strict";
import { scriptResult } from "../../dist/core/host/script.js";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { assertClean, shell } from "./support/hosts.mjs";
import { ScriptedNode } from "./support/scripts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const password = `it's a "pa$$" \\word`;
const noPassword = "USER ALL=(ALL) NOPASSWD:ALL";
const withPassword = "USER ALL=(ALL) ALL";

const accounts = {
  "fish, with a greeting, a German locale and umask 000": {
    loginShell: "/usr/bin/fish",
    profile: [
      ".config/fish/config.fish",
      "printf Hallo; echo Achtung >&2; set -x LC_ALL de_DE.UTF-8; set -x LANGUAGE de; umask 000",
    ],
    sudoers: `Defaults:USER use_pty\n${noPassword}`,
  },
  "tcsh, with noclobber and a sudo that wants a terminal": {
    loginShell: "/usr/bin/tcsh",
    profile: [".cshrc", "echo Welcome; set noclobber; umask 077; setenv LC_ALL xx_YY.UTF-8"],
    sudoers: `Defaults:USER requiretty\n${noPassword}`,
  },
  "zsh, with a PATH of its own and a sudo that wants a terminal and a password": {
    loginShell: "/usr/bin/zsh",
    profile: [".zshenv", "PATH=/opt/tools; setopt rc_quotes; print -n hello"],
    sudoers: `Defaults:USER requiretty, use_pty, lecture=always\n${withPassword}`,
    sudo_password: password,
  },
  "dash, with a sudo that wants a password and has a short secure_path": {
    loginShell: "/usr/bin/dash",
    sudoers: `Defaults:USER secure_path=/usr/sbin, timestamp_timeout=0, log_output\n${withPassword}`,
    sudo_password: password,
  },
  "BusyBox's ash, with a password that sudo does not ask for": {
    loginShell: "/opt/busybox/ash",
    sudoers: noPassword,
    sudo_password: password,
  },
};

describeSlow("host scripts on machines as they are", () => {
  let lab, odd, plain;
  let users = 0;

  async function addAccount({ loginShell = "/bin/bash", profile, sudoers = "" }) {
    const user = `user${++users}`;
    const [file, text] = profile ?? [".profile", ""];
    await shell(
      lab,
      odd,
      `set -e; useradd -m -s ${loginShell} ${user}; cd /home/${user}
      chpasswd <<'END'\n${user}:${password}\nEND
      install -D /dev/stdin ${file} <<'END'\n${text}\nEND
      cp -r /home/lab/.ssh .; chown -R ${user} .
      cat >/etc/sudoers.d/${user} <<'END'\n${sudoers.replaceAll("USER", user)}\nEND`,
    );
    return user;
  }

  before(async function () {
    // A first run builds the OpenRC host.
    this.timeout(0);
    lab = await sharedLab();
    [odd, plain] = lab.hosts;
    await lab.resetHost(odd.name, { openRc: true });
    // Debian's static wget cannot look up names.
    await shell(
      lab,
      odd,
      "mkdir /opt/busybox; busybox --install -s /opt/busybox; cd /opt/busybox; rm wget",
    );
  });

  after(() => Promise.all([odd, plain].map(({ name }) => lab.resetHost(name))));

  describe("become root", () => {
    const claim = (data) => new ScriptedNode(lab, odd).run("host", "claimable", data);
    const refusal = /k3span: node odd: the host has k3s of another cluster \(\/var.*token\)/;

    // Only root can see this, so a refusal shows that the whole script ran as root.
    before(() =>
      shell(
        lab,
        odd,
        "umask 077; mkdir -p /var/lib/rancher/k3s/server; touch /var/lib/rancher/k3s/server/token",
      ),
    );
    after(() => shell(lab, odd, "rm -r /var/lib/rancher"));

    for (const [title, { sudo_password, ...account }] of Object.entries(accounts)) {
      it(`from ${title}`, async () => {
        const data = { user: await addAccount(account), sudo_password };
        const { stdout, stderr } = await fails(claim(data), [refusal], { code: 1 });
        assert.ok(!(stdout + stderr).includes("pa$$"), stdout + stderr);
        const listed = await succeeds(new ScriptedNode(lab, odd).run("fixes", "look", data));
        assert.match(scriptResult(listed, "boot"), /^[-0-9a-f]{36}$/);
      });
    }

    it("through doas, and as root itself, where there is no sudo", async () => {
      await shell(
        lab,
        odd,
        "mv /usr/bin/sudo /root/; echo 'permit nopass lab' >/etc/doas.conf; cp -r /home/lab/.ssh /root/",
      );
      await fails(claim(), [refusal]);
      await fails(claim({ user: "root" }), [refusal]);
      await shell(lab, odd, "mv /usr/bin/doas /root/");
      await fails(claim(), [/sudo is not installed/]);
      await shell(lab, odd, "mv /root/sudo /usr/bin/");
    });

    it("or say why not", async () => {
      const user = await addAccount({ sudoers: `Defaults:USER requiretty\n${withPassword}` });
      await fails(claim({ user }), [/a password is required. Set ssh.sudoPassword/]);
      await fails(claim({ user, sudo_password: "wrong" }), [/sudo refused/]);
      const stranger = await addAccount({});
      await fails(claim({ user: stranger, sudo_password: password }), [/user\d+ may use sudo/]);
    });

    it("and fail, rather than do nothing, when a profile swallows the script", async () => {
      const user = await addAccount({ profile: [".bashrc", "cat >/dev/null"] });
      await fails(claim({ user }), [/input: parameter/]);
    });
  });

  describe("notice a firewall that was not set up for k3s", () => {
    const check = (backend) => new ScriptedNode(lab, odd, { backend }).run("preflight", "check");
    const firewalls = {
      nftables: {
        on: `nft 'add table inet own; add chain inet own input { type filter hook input priority 0; policy drop; }
          add rule inet own input ct state established accept; add rule inet own input tcp dport 22 accept'`,
        open: "nft 'add rule inet own input udp dport { 8472, 9000 } accept'",
      },
      iptables: {
        on: `iptables -A INPUT -m state --state ESTABLISHED -j ACCEPT; iptables -A INPUT -p tcp --dport 22 -j ACCEPT
          iptables -A INPUT -j REJECT`,
        open: "iptables -I INPUT -p udp --dport 8472 -j ACCEPT",
      },
      ufw: {
        on: "sed -i '/^IPT_SYSCTL/d' /etc/default/ufw; ufw logging off; ufw allow 22/tcp; ufw --force enable",
        open: "ufw allow 8472/udp",
        off: "ufw disable",
      },
      firewalld: {
        on: `sed -i 's/^IPv6_rpfilter=.*/IPv6_rpfilter=no/' /etc/firewalld/firewalld.conf
          mkdir -p /run/dbus; dbus-daemon --system --fork; firewalld >/dev/null 2>&1
          for _ in $(seq 60); do firewall-cmd --state && exit; sleep 1; done; exit 1`,
        open: "firewall-cmd --add-port=8472/udp",
        off: "pid=$(cat /run/firewalld.pid); kill $pid; tail --pid=$pid -f /dev/null",
      },
    };
    for (const [name, { on, open, off = ":" }] of Object.entries(firewalls)) {
      it(name, async () => {
        await shell(lab, odd, on);
        await fails(check("vxlan"), [/firewall has no rule for the pods' UDP port 8472/]);
        await shell(lab, odd, open);
        await fails(check("wireguard-native"), [
          /firewall has no rule for the pods' UDP port 51820/,
        ]);
        await succeeds(check("vxlan"));
        await shell(lab, odd, `${off}; nft flush ruleset`);
      });
    }
  });

  describe("run k3s under OpenRC, with BusyBox's tools and without curl", () => {
    const proxy = { url: "http://user:a$(touch${IFS}/executed)`id`;b&c@127.0.0.1:9" };
    const state = async (node) =>
      scriptResult(
        await succeeds(node.run("status", "look", { ...login, foreign: false })),
        "service",
      );
    const k3sPid = () => shell(lab, odd, "pgrep -of '^/usr/local/bin/k3s'");
    let server, login;

    before(async () => {
      await shell(lab, odd, "mv /usr/bin/curl /root/");
      const user = await addAccount({
        loginShell: "/usr/bin/fish",
        profile: [
          ".config/fish/config.fish",
          "echo Hi; umask 000; set -x K3S_URL https://elsewhere; set -x ARCH mips",
        ],
        sudoers: `Defaults:USER secure_path=/opt/busybox, requiretty, use_pty, umask_override, umask=0
          Defaults:USER env_keep+="K3S_URL ARCH"\n${withPassword}`,
      });
      login = { user, sudo_password: password };
      server = new ScriptedNode(lab, odd, { userConfig: { "cluster-init": true } });
    });

    it("install and start a server, whose secrets only root can read", async () => {
      const installed = await succeeds(server.run("host", "install", login));
      assert.equal(scriptResult(installed, "address"), odd.address);
      assert.equal(await state(server), "inactive");
      await succeeds(server.run("service", "start", login));
      assert.equal(await state(server), "active");
      const exposed = `grep -rl ${server.settings.token} /etc /var/log /run/openrc | xargs -I{} find {} -perm /077
        find /etc/rancher /etc/init.d /usr/local/bin ! -type l -perm /022; grep -r elsewhere /etc/rancher || :`;
      assert.equal(await shell(lab, odd, exposed), "");
      const log = await succeeds(
        server.run("logs", "look", { ...login, lines: 9999, follow: false }),
      );
      assert.match(log, /Started kubelet/);
    });

    it("restart nothing the second time", async () => {
      const before = await k3sPid();
      await succeeds(server.run("host", "install", login));
      await succeeds(server.run("service", "start", { ...login, is_new: false }));
      assert.equal(await k3sPid(), before);
    });

    it("refuse the same host as a second node under its other address", async () => {
      const twin = new ScriptedNode(lab, odd, { name: "twin", role: "worker" });
      const viaIpv6 = { address: odd.address6 };
      await fails(twin.run("host", "install", viaIpv6), [/already this cluster's node odd/]);
      await succeeds(twin.run("host", "uninstall", viaIpv6));
      assert.equal(await state(server), "active");
    });

    it("give k3s a proxy's URL as text", async () => {
      server.settings.proxy = proxy;
      await succeeds(server.run("service", "start", { ...login, is_new: false }));
      const environment = await shell(lab, odd, `cat /proc/${(await k3sPid()).trim()}/environ`);
      assert.ok(environment.split("\0").includes(`HTTPS_PROXY=${proxy.url}`), environment);
      await shell(lab, odd, "[ ! -e /executed ]");
    });

    it("put the last config back when a new one keeps k3s from starting", async () => {
      const userConfig = { "cluster-init": true, "kubelet-arg": "no-such-flag=1" };
      const broken = new ScriptedNode(lab, odd, { userConfig });
      await fails(
        broken.run("service", "start", { ...login, is_new: false }),
        [/keeps exiting.*previous config is back/, /no-such-flag/],
        { seconds: 240 },
      );
      await eventually(async () => assert.equal(await state(server), "active"));
    });

    it("take a backup, and come back after a reboot", async () => {
      const saved = await succeeds(server.run("backup", "save", { ...login, upload: "" }));
      assert.match(scriptResult(saved, "part"), /^H4sI/);
      await lab.stopHost(odd.name);
      await lab.startHost(odd.name);
      await eventually(async () => assert.equal(await state(server), "active"));
    });

    it("keep a server that etcd has dropped from starting again", async () => {
      const drop = `touch /var/lib/rancher/k3s/server/db/etcd/tombstone; kill ${await k3sPid()}`;
      await shell(lab, odd, `${drop}sleep 3; : >/var/log/k3s.log; sleep 9`);
      assert.equal(await shell(lab, odd, "cat /var/log/k3s.log"), "");
      assert.equal(await state(server), "activating");
    });

    it("uninstall", async () => {
      await succeeds(server.run("host", "uninstall", login));
      await shell(lab, odd, "rm -rf /run/openrc/*/k3s");
      await assertClean(lab, odd);
    });

    it("join a systemd server as a worker, after a wrong token was refused", async () => {
      const master = new ScriptedNode(lab, plain, { name: "main" });
      const settings = { role: "worker", server: `https://${plain.address}:6443` };
      const worker = new ScriptedNode(lab, odd, settings);
      await succeeds(master.run("host", "install"));
      await succeeds(master.run("service", "start"));
      await succeeds(worker.run("host", "install", login));
      const stranger = new ScriptedNode(lab, odd, { ...settings, token: "another-token" });
      await fails(stranger.run("service", "start", login), [/the token was refused/]);
      assert.equal(await state(worker), "inactive");
      await succeeds(worker.run("service", "start", login));
      await shell(
        lab,
        plain,
        "k3s kubectl wait --for=create --for=condition=Ready node/odd --timeout 90s",
      );
      // As when it was retired while the state knew nothing of it.
      await shell(lab, plain, "k3s kubectl delete node odd");
      await succeeds(worker.run("service", "start", login));
      await shell(lab, plain, "k3s kubectl wait --for=create node/odd --timeout 90s");
      // SQLite's backup stops k3s, and waits until it is back.
      await succeeds(master.run("backup", "save", { upload: "" }));
      await shell(lab, plain, "systemctl is-active k3s");
    });
  });
});
