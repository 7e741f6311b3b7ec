// Where OpenSSH's own client logs in, k3span does: each set-up is tried with both, on a real sshd.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { addOns } from "./support/farm.mjs";
import { assertClean, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const passphrase = "pass phrase";

describeSlow("logins as OpenSSH has them", () => {
  let lab, cluster, main, host, gate, agents;
  const inSshFolder = (name) => join(cluster.home, ".ssh", name);
  const configure = (text) => writeFileSync(inSshFolder("config"), text);
  const authorise = (line, at = host) =>
    shell(lab, at, `echo '${line.trim()}' >>/home/lab/.ssh/authorized_keys`);
  const publicKey = (file) => readFileSync(`${file}.pub`, "utf8");

  function makeKey(name, type = "ed25519") {
    const file = inSshFolder(name);
    execFileSync("ssh-keygen", ["-q", "-t", type, "-N", "", "-C", name, "-f", file]);
    return file;
  }

  async function goodKey(name, type) {
    const file = makeKey(name, type);
    await authorise(publicKey(file));
    return file;
  }

  const encrypt = (file) =>
    execFileSync("ssh-keygen", ["-qp", "-a", "1", "-P", "", "-N", passphrase, "-f", file]);

  async function startAgent(...keys) {
    const socket = join(folderWith(), "agent");
    agents.push(spawn("ssh-agent", ["-D", "-a", socket], { stdio: "ignore" }));
    await eventually(() => assert.ok(existsSync(socket)));
    execFileSync("ssh-add", ["-q", ...keys], { env: { ...process.env, SSH_AUTH_SOCK: socket } });
    return socket;
  }

  /** ssh takes its home from the user database, so the test's is mounted there for it alone. */
  function openSsh(...args) {
    const script = `mount --bind "$HOME" ${userInfo().homedir} && exec ssh -o BatchMode=yes "$@" id -un`;
    return cluster.run(["unshare", "-m", "sh", "-c", script, "ssh", ...args]);
  }

  const trusting = ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"];
  const addition = (address, ...flags) => [
    "add-node",
    "--name",
    "n",
    "--role",
    "worker",
    "--host",
    address,
    ...flags,
  ];
  const add = (...args) => cluster.k3span(...addition(...args));

  /** The removal is a new process, with only the state to go by. */
  async function assertJoinedAndRemove() {
    await succeeds(cluster.k3span("logs", "n"));
    await succeeds(cluster.k3span("remove-node", "n", "--yes"));
    await assertClean(lab, host);
  }

  async function bothLogIn(sshArgs, addArgs) {
    assert.equal((await succeeds(openSsh(...sshArgs))).trim(), "lab");
    await succeeds(add(...addArgs));
    await assertJoinedAndRemove();
  }

  /** Types the answers, each once it is asked for, and gives what the terminal showed. */
  async function onTerminal(words, answers) {
    const screen = join(folderWith({ screen: "" }), "screen");
    const command = [
      "node",
      join(checkout, "automation/k3span.js"),
      ...words,
      "--cluster",
      cluster.name,
    ];
    const typing = answers.map(
      (answer, index) =>
        `until [ "$(grep -c 'Passphrase for' ${screen})" -gt ${index} ]; do sleep 0.2; done; echo '${answer}'`,
    );
    await succeeds(
      cluster.run([
        "sh",
        "-c",
        `(${typing.join("; ")}) | script -qfec '${command.join(" ")}' ${screen}`,
      ]),
    );
    return readFileSync(screen, "utf8");
  }

  before(async () => {
    lab = await sharedLab();
    [main, host, gate] = lab.hosts;
    cluster = new TestCluster(lab, "openssh", { ownBackend: true });
    await cluster.initProject();
    const master = {
      role: "master",
      host: main.address,
      ssh: { user: lab.user, keyPath: lab.keyPath },
    };
    cluster.describe = (more) => cluster.configure({ nodes: { main: master, ...more } });
    cluster.configure({ reach: "private", k3s: { config: { disable: addOns } } });
    cluster.describe();
    await succeeds(cluster.up());
  });

  beforeEach(() => {
    agents = [];
    rmSync(inSshFolder(""), { recursive: true, force: true });
    mkdirSync(inSshFolder(""), { mode: 0o700 });
    cluster.env.SSH_AUTH_SOCK = undefined;
  });

  afterEach(() => agents.forEach((agent) => agent.kill()));

  after(() => Promise.all([main, host, gate].map(({ name }) => lab.resetHost(name))));

  it("by a Host block without a HostName, whose first key is the wrong one", async () => {
    const name = `${host.name}.lab`;
    configure(
      `Host *.lab\n User lab\n IdentityFile ${makeKey("wrong")}\n IdentityFile ${await goodKey("right")}`,
    );
    await bothLogIn([...trusting, name], [name]);
  });

  it("by a default key, which a repeated call and the next update keep without the file", async () => {
    makeKey("id_ecdsa", "ecdsa");
    const key = await goodKey("id_ed25519");
    await succeeds(openSsh(...trusting, `lab@${host.address}`));
    assert.match(
      (await add(host.address, "--ssh-user", "lab")).stderr,
      /copied into the encrypted state/,
    );
    rmSync(key);
    assert.match(await succeeds(add(host.address, "--ssh-user", "lab")), /already/);
    await succeeds(cluster.up("--expect-no-changes"));
    await assertJoinedAndRemove();
  });

  it("by the agent's copy of an encrypted key", async () => {
    const key = await goodKey("key", "rsa");
    cluster.env.SSH_AUTH_SOCK = await startAgent(key);
    encrypt(key);
    await bothLogIn(
      [...trusting, "-i", key, `lab@${host.address}`],
      [host.address, "--ssh-user", "lab", "--ssh-key", key],
    );
  });

  it("by the eighth key of an agent, with no other offered", async () => {
    const others = Array.from({ length: 7 }, (_, index) => makeKey(`other${index}`));
    const key = await goodKey("key");
    cluster.env.SSH_AUTH_SOCK = await startAgent(...others, key);
    encrypt(key);
    configure(
      `Host pi\n HostName ${host.address}\n User lab\n IdentityFile ${key}\n IdentitiesOnly yes`,
    );
    await shell(
      lab,
      host,
      "echo 'MaxAuthTries 1' >/etc/ssh/sshd_config.d/own.conf; systemctl restart ssh",
    );
    await bothLogIn([...trusting, "pi"], ["pi"]);
    await shell(lab, host, "rm /etc/ssh/sshd_config.d/own.conf; systemctl restart ssh");
  });

  for (const type of ["ed25519", "rsa"]) {
    it(`by a certificate for an ${type} key, once the agent has it`, async () => {
      const [authority, key] = [makeKey("authority"), makeKey("key", type)];
      execFileSync("ssh-keygen", ["-qs", authority, "-I", "test", "-n", "lab", `${key}.pub`]);
      await authorise(`cert-authority ${publicKey(authority)}`);
      const flags = [host.address, "--ssh-user", "lab", "--ssh-key", key];
      await fails(add(...flags), [
        /works only through the SSH agent.*ssh-add/,
        /refused the login/,
      ]);
      cluster.env.SSH_AUTH_SOCK = await startAgent(key);
      await bothLogIn([...trusting, "-i", key, `lab@${host.address}`], flags);
    });
  }

  it("by an IdentityAgent, through a jump host with a key of its own", async () => {
    const [key, gateKey] = [await goodKey("key", "ecdsa"), makeKey("gate")];
    await authorise(publicKey(gateKey), gate);
    const socket = await startAgent(key);
    rmSync(key);
    configure(`Host ${host.address}\n ProxyJump gate\n IdentityAgent ${socket}
Host gate\n HostName ${gate.address}\n IdentityFile ${gateKey}
Host *\n User lab\n StrictHostKeyChecking no\n UserKnownHostsFile /dev/null`);
    await bothLogIn([host.address], [host.address]);
    assert.match(
      await shell(lab, gate, "journalctl -u ssh | tail -20"),
      /Accepted publickey for lab/,
    );
  });

  it("under the host key that ssh's own settings lead to, and under no other", async () => {
    const file = inSshFolder("farm_hosts");
    const hostKey = (at) => shell(lab, at, "cat /etc/ssh/ssh_host_ed25519_key.pub");
    configure(`Host *\n User lab\n IdentityFile ${await goodKey("key")}
 UserKnownHostsFile ${file}\n HostKeyAlias barn\n StrictHostKeyChecking yes`);
    for (const [known, message] of [
      ["", /no known_hosts file has a key of barn/],
      [`barn ${await hostKey(gate)}`, /not the pinned one/],
    ]) {
      writeFileSync(file, known);
      await fails(openSsh(host.address), [/Host key verification failed/]);
      await fails(add(host.address), [message]);
    }
    writeFileSync(file, `barn ${await hostKey(host)}`);
    await bothLogIn([host.address], [host.address]);
  });

  it("by a passphrase that a terminal asks for, once, for add-node and for up", async () => {
    const key = await goodKey("id_ed25519");
    encrypt(key);
    await fails(add(host.address, "--ssh-user", "lab"), [/id_ed25519 is encrypted.*terminal/], {
      code: 2,
    });
    const screen = await onTerminal(addition(host.address, "--ssh-user", "lab"), [
      "wrong",
      passphrase,
    ]);
    assert.ok(!screen.includes(passphrase));
    await assertJoinedAndRemove();

    renameSync(key, inSshFolder("named"));
    cluster.describe({
      n: {
        role: "worker",
        host: host.address,
        ssh: { user: "lab", keyPath: inSshFolder("named") },
      },
    });
    await onTerminal(["up", "--yes"], [passphrase]);
    await succeeds(cluster.up("--expect-no-changes"));
    cluster.describe();
    await succeeds(cluster.up());
  });

  it("under plain pulumi with an agent that has gone, to add a node and to remove it", async () => {
    await goodKey("id_ed25519");
    cluster.env.SSH_AUTH_SOCK = join(folderWith(), "ssh-gone/agent");
    await succeeds(openSsh(...trusting, `lab@${host.address}`));
    cluster.describe({ n: { role: "worker", host: host.address, ssh: { user: "lab" } } });
    await succeeds(cluster.up());
    await succeeds(cluster.up("--expect-no-changes"));
    cluster.describe();
    await succeeds(cluster.up());
    await assertClean(lab, host);
    assert.ok(!existsSync(join(cluster.env.SSH_AUTH_SOCK, "..")));
  });

  it("or else name the user, the address and each identity", async () => {
    const who = `login of lab at ${host.address} port 22`;
    await fails(add(host.address, "--ssh-user", "lab"), [
      new RegExp(`${who}. No key, password or agent`),
    ]);
    const key = makeKey("id_ed25519");
    cluster.env.SSH_AUTH_SOCK = await startAgent(makeKey("work"));
    await fails(add(host.address, "--ssh-user", "lab"), [
      new RegExp(`${who}. Tried: the agent's key SHA256:\\S+ \\(work\\), ${key}`),
    ]);
    const [, fingerprint] = execFileSync("ssh-keygen", ["-lf", key], { encoding: "utf8" }).split(
      " ",
    );
    const { stderr } = await add(host.address, "--ssh-user", "lab", "--ssh-key", key);
    assert.ok(stderr.includes(`${who}. Tried: the key ${fingerprint}.`), stderr);
  });
});
