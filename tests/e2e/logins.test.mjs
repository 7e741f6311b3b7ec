// Keys and known_hosts as people keep them, against a real sshd; then a cluster on odd hosts.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const passphrase = "pass 'phrase'";
const keygen = (options) => (secret) =>
  `ssh-keygen -q ${options} -N "${secret ? "$PASS" : ""}" -f "$KEY"`;
const keyMakers = {
  ed25519: keygen("-t ed25519 -a 1"),
  "rsa-openssh": keygen("-t rsa -b 2048 -a 1"),
  "rsa-pem": keygen("-t rsa -b 2048 -m PEM"),
  "rsa-pkcs8": keygen("-t rsa -b 2048 -m PKCS8"),
  "p256-openssh": keygen("-t ecdsa -b 256 -a 1"),
  "p384-pem": keygen("-t ecdsa -b 384 -m PEM"),
  "p521-pkcs8": keygen("-t ecdsa -b 521 -m PKCS8"),
};

describeSlow("logins", () => {
  let lab, host, other;
  const hostKey = async (type) =>
    (await shell(lab, host, `cut -d' ' -f1,2 /etc/ssh/ssh_host_${type}_key.pub`)).trim();
  const login = () => ({ host: host.address, ssh: { user: lab.user, keyPath: lab.keyPath } });

  function knowHost(cluster, key) {
    const file = join(cluster.home, ".ssh/known_hosts");
    cpSync(folderWith({ known_hosts: `${host.address} ${key}\n` }), join(file, ".."), {
      recursive: true,
    });
    execFileSync("ssh-keygen", ["-qHf", file], { stdio: "ignore" });
  }

  /** By node: who the provider and k3span's own client logged in as, and under which host key. */
  async function logIn(nodes, knownKey) {
    const cluster = new TestCluster(lab, "logins", { ownBackend: true });
    const program = join(checkout, "tests/e2e/support/logins-program.cjs");
    const write = (file, text) => writeFileSync(join(cluster.dir, file), text);
    write("Pulumi.yaml", "name: logins\nruntime: { name: nodejs, options: { typescript: false } }");
    write("package.json", "{}");
    write(
      "index.js",
      `module.exports = require(${JSON.stringify(program)})(${JSON.stringify(nodes)})`,
    );
    symlinkSync(join(checkout, "node_modules"), join(cluster.dir, "node_modules"));
    if (knownKey) knowHost(cluster, knownKey);
    await succeeds(cluster.run(["pulumi", "stack", "init", cluster.name]));
    await succeeds(cluster.up("--parallel", "4"));
    return jsonOf(cluster.pulumi("stack", "output", "--json", "--show-secrets"));
  }

  before(async () => {
    lab = await sharedLab();
    [host, other] = lab.hosts;
  });

  after(() => Promise.all([host, other].map(({ name }) => lab.resetHost(name))));

  it("work with every kind of key, and under a hashed known key that the server does not prefer", async () => {
    const folder = folderWith();
    const nodes = { needless: { ...login(), ssh: { ...login().ssh, passphrase } } };
    for (const [kind, maker] of Object.entries(keyMakers)) {
      for (const secret of [undefined, passphrase]) {
        const name = secret ? `${kind}-locked` : kind;
        const keyPath = join(folder, `my ${name}`);
        execFileSync("sh", ["-c", maker(secret)], {
          env: { ...process.env, KEY: keyPath, PASS: secret },
        });
        await shell(
          lab,
          host,
          `echo '${readFileSync(`${keyPath}.pub`)}' >>/home/lab/.ssh/authorized_keys`,
        );
        nodes[name] = { host: host.address, ssh: { user: lab.user, keyPath, passphrase: secret } };
      }
    }
    // A password that only PAM's own dialogue takes.
    await shell(
      lab,
      host,
      `echo 'lab:pass word' | chpasswd
      printf 'PasswordAuthentication no\nKbdInteractiveAuthentication yes\nMaxStartups 50\n' >/etc/ssh/sshd_config.d/own.conf
      systemctl restart ssh`,
    );
    nodes.pam = { host: host.address, ssh: { user: lab.user, password: "pass word" } };

    const expected = { provider: lab.user, own: lab.user, hostKey: await hostKey("ecdsa") };
    assert.deepEqual(
      await logIn(nodes, expected.hostKey),
      Object.fromEntries(Object.keys(nodes).map((name) => [name, expected])),
    );
  });

  describe("with only an RSA key in known_hosts", () => {
    const learn = async (knownKey, credentials) => {
      const cluster = new TestCluster(lab, "rsa", { ownBackend: true });
      knowHost(cluster, knownKey);
      const contact = { node: "a", host: host.address, port: 22, isNew: false, credentials };
      const code = `require(process.argv[1]).firstHostKey(${JSON.stringify(contact)}).then(console.log)`;
      return cluster.run(["node", "-e", code, join(checkout, "dist/core/ssh/first-contact.js")]);
    };
    const credentials = () => ({ user: lab.user, privateKey: readFileSync(lab.keyPath, "utf8") });

    it("learn a better key under it", async () => {
      assert.deepEqual(await logIn({ a: login() }, await hostKey("rsa")), {
        a: { provider: lab.user, own: lab.user, hostKey: await hostKey("ed25519") },
      });
    });

    it("take no key from a host that does not hold it", async () => {
      const anothers = await shell(lab, other, "cat /etc/ssh/ssh_host_rsa_key.pub");
      await fails(learn(anothers.trim(), credentials()), [/Host denied/]);
    });

    it("say what to do when there is no login to ask with", async () => {
      await fails(learn(await hostKey("rsa")), [/only an RSA key is known.*ssh.hostKey/]);
    });
  });

  describe("for a cluster on two hosts of one name, one of them with OpenRC and an Arm processor", () => {
    let cluster;

    before(async function () {
      this.timeout(0);
      await Promise.all([lab.resetHost(host.name), lab.resetHost(other.name, { openRc: true })]);
      for (const each of [host, other])
        await shell(lab, each, "hostname RaspberryPi; echo 127.0.1.1 RaspberryPi >>/etc/hosts");
      await shell(
        lab,
        other,
        `chsh -s /usr/bin/tcsh lab; echo 'echo Welcome' >/home/lab/.cshrc
        printf '#!/bin/sh\n/usr/bin/uname "$@" | sed s/x86_64/aarch64/\n' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname`,
      );
      cluster = new TestCluster(lab, "odd", { ownBackend: true });
      cluster.env.SSH_AUTH_SOCK = join(folderWith(), "gone");
    });

    it("give each its own files, with an agent that has gone", async function () {
      if (process.arch !== "x64") this.skip();
      // The Arm release is the lab's own with a mark at its end, since nothing here could run a real one.
      const version = lab.versions.at(-1);
      const source = folderWith();
      cpSync(lab.releaseFolder(version), source, { recursive: true });
      const images = readdirSync(source).find((file) => file.includes("images"));
      for (const [from, to] of [
        ["k3s", "k3s-arm64"],
        [images, images.replace("amd64", "arm64")],
      ]) {
        cpSync(join(source, from), join(source, to));
        if (from === "k3s") appendFileSync(join(source, to), "arm64");
        const sum = createHash("sha256")
          .update(readFileSync(join(source, to)))
          .digest("hex");
        appendFileSync(join(source, "sha256sum-arm64.txt"), `${sum}  ${to}\n`);
      }

      const nodes = {
        main: { ...login(), role: "master" },
        pi: { ...login(), role: "worker", host: other.address },
      };
      const input = JSON.stringify({ k3s: { version, source }, reach: "private", nodes });
      await succeeds(cluster.launch("addNode", ["-"], { input }));
      await cluster.fetchKubeconfig();
      assert.deepEqual(await cluster.readiness(), { main: true, pi: true });
      const isArm = async (each) =>
        (await shell(lab, each, "tail -c5 /usr/local/bin/k3s")) === "arm64";
      assert.deepEqual([await isArm(host), await isArm(other)], [false, true]);
      await succeeds(cluster.k3span("status"));
      assert.match(await succeeds(cluster.k3span("logs", "pi")), /\n.*\n/);
    });

    it("refuse one of them under a second name, and then leave both clean", async function () {
      if (process.arch !== "x64") this.skip();
      const twin = { name: "twin", role: "worker", host: `${other.name}.lab` };
      await fails(cluster.addNode(twin), [/already this cluster's node pi/], { seconds: 300 });
      assert.deepEqual(await cluster.readiness(), { main: true, pi: true });
      await succeeds(cluster.k3span("destroy", "--yes"));
      await shell(lab, other, "rm -rf /run/openrc/*/k3s-agent");
      for (const each of [host, other]) await assertClean(lab, each);
    });
  });
});
