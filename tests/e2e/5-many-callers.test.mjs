// One cluster on PostgreSQL, worked on from several machines that share only the backend.
import assert from "node:assert/strict";
import { readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { parse } from "yaml";
import { checkout, folderWith } from "../support/files.mjs";
import { startPostgres } from "./support/backends.mjs";
import { fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, k3sConfig, shell } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { condaPrefix, folderOf } from "./support/programs.mjs";
import { textOfFolder, watchCommandLines } from "./support/secrets.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const passwordTail = Math.random().toString(36).slice(2);

describe("many callers on one cluster", () => {
  let lab, postgres, commandLines, master, hosts, masterName, firstName;
  /** `here` has cluster-builder's variables, and `there` the backend's URL. */
  let here, there;

  const addWorker = (index, ...more) => [
    ...[
      "add-node",
      "--name",
      `worker-${index}`,
      "--role",
      "worker",
      "--host",
      hosts[index].address,
    ],
    ...["--ssh-user", lab.user, "--ssh-key", lab.keyPath, ...more],
  ];
  const ready = (...indexes) =>
    Object.fromEntries(
      [masterName, ...indexes.map((it) => `worker-${it}`)].map((it) => [it, true]),
    );

  before(async () => {
    lab = await sharedLab();
    [master, ...hosts] = lab.hosts;
    postgres = await startPostgres(lab, `p@ss/w#rd ${passwordTail}`);
    commandLines = watchCommandLines();
    [here, there] = [0, 1].map(() => new TestCluster(lab, "unnamed", { ownBackend: true }));
    Object.assign(here.env, postgres.variables, { PULUMI_BACKEND_URL: undefined });
    there.env.PULUMI_BACKEND_URL = postgres.url;
  });

  after(async () => {
    commandLines.stop();
    await postgres.stop();
  });

  it("generates no passphrase for a shared backend", async () => {
    const env = { PULUMI_CONFIG_PASSPHRASE: undefined };
    const node = { role: "master", host: master.address };
    await fails(there.addNode(node, { env }), [/need PULUMI_CONFIG_PASSPHRASE/], { seconds: 180 });
    await assertClean(lab, master);
  });

  it("serves the manual's Python caller, with cluster-builder's keys and variables", async () => {
    const bin = folderWith();
    symlinkSync(join(checkout, "automation/k3span.js"), join(bin, "k3span"));
    const script = join(checkout, "examples/python/grow.py");
    const words = await succeeds(
      here.run(["python3", script, master.address, hosts[0].address, lab.user, lab.keyPath], {
        env: { PATH: [bin, process.env.PATH].join(delimiter) },
      }),
    );
    assert.match(words, /^[a-z]+_[a-z]+ edge-[a-z]+-[a-z]+ edge-[a-z]+-[a-z]+ 10\.200\.0\.12\n$/);
    [here.name, masterName, firstName] = words.split(" ");
    there.name = here.name;
    await there.fetchKubeconfig();
    assert.equal((await there.get("node", firstName)).metadata.labels.site, "barn");
  });

  it("finishes a removal that was killed with its engine", async () => {
    const remove = ["remove-node", firstName, "--yes"];
    await interrupt(here, remove, /retiring those that leave/, "kill -9 of the engine too");
    const { code, stderr } = await here.k3span(...remove);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /Cleared the lock on \S+ of root@\S+ \(pid \d+.* which is dead/);
    assert.deepEqual(await there.readiness(), ready());
    await assertClean(lab, hosts[0]);
  });

  it("ends with five more Ready nodes when five callers start together", async () => {
    await Promise.all(
      hosts.map((_, index) => succeeds((index % 2 ? here : there).k3span(...addWorker(index)))),
    );
    assert.deepEqual(await there.readiness(), ready(0, 1, 2, 3, 4));
    const [listed] = (await jsonOf(here.k3span("list", "--json"))).clusters;
    assert.deepEqual(Object.keys(listed.nodes).sort(), Object.keys(ready(0, 1, 2, 3, 4)));
    assert.deepEqual([listed.state, listed.failedNodes], ["up", []]);
  });

  it("changes a node only when asked to, and then guards it", async () => {
    const changed = addWorker(0, "--protect", "--label", "tier=gold", "--json");
    const refusal = await fails(here.k3span(...changed), [/other settings/], { code: 2 });
    assert.equal(JSON.parse(refusal.stdout).error.code, "refused");
    assert.deepEqual((await jsonOf(here.k3span(...changed, "--update"))).updated, ["worker-0"]);
    assert.equal((await there.get("node", "worker-0")).metadata.labels.tier, "gold");
    for (const command of [["remove-node", "worker-0"], ["destroy"]])
      await fails(there.k3span(...command, "--yes"), [/worker-0: is protected/], { code: 2 });
  });

  it("runs a command on a node, and shows its journal without its token", async () => {
    const { code, stdout } = await here.launch(
      "k3span",
      ["ssh", "worker-1", "cat; hostname; exit 7"],
      { input: "in\n" },
    );
    assert.deepEqual([code, stdout], [7, `in\n${hosts[1].name}\n`]);

    const token = (await k3sConfig(lab, hosts[1])).token.split(":").pop();
    await shell(
      lab,
      hosts[1],
      `printf 'MESSAGE=saw ${token}\\nUNIT=k3s-agent.service\\nOBJECT_SYSTEMD_UNIT=k3s-agent.service\\n' | logger --journald; journalctl --sync`,
    );
    const { lines } = await jsonOf(here.k3span("logs", "worker-1", "--lines", "50", "--json"));
    assert.ok(
      lines.some((line) => line.endsWith("saw [secret]")),
      lines.join("\n"),
    );
  });

  it("prints inventories that Ansible accepts and can reach every node with", async () => {
    const bin = await folderOf("ansible-inventory");
    const folder = folderWith();
    const env = {
      LC_ALL: "C.UTF-8",
      ANSIBLE_INVENTORY_UNPARSED_FAILED: "true",
      ANSIBLE_PIPELINING: "true",
    };
    const ansible = (tool, ...args) => succeeds(here.run([join(bin, tool), ...args], { env }));
    const seen = [];
    for (const format of ["ini", "yaml", "json"]) {
      const file = join(folder, `hosts.${format}`);
      const keys = join(folder, "my keys");
      writeFileSync(
        file,
        await succeeds(here.k3span("inventory", "--format", format, "--keys", keys)),
      );
      seen.push(JSON.parse(await ansible("ansible-inventory", "-i", file, "--list")));
    }
    assert.deepEqual(
      seen[0].worker.hosts,
      [0, 1, 2, 3, 4].map((it) => `worker-${it}`),
    );
    assert.equal(seen[0]._meta.hostvars[masterName].ansible_host, master.address);
    assert.deepEqual([seen[1], seen[2]], [seen[0], seen[0]]);

    const ini = ["-i", join(folder, "hosts.ini")];
    const names = await ansible("ansible", ...ini, "all", "-m", "raw", "-a", "hostname");
    assert.equal(new Set(names.match(/^host\d/gm)).size, 6);

    // The ping module needs a Python on the host, and the lab's have none.
    const python = await condaPrefix(["python=3.11"]);
    const copy = `cd "$1" && tar c --exclude=site-packages --exclude=__pycache__ bin/python3.11 lib/python3.11 lib/libz.* lib/libffi.* lib/libcrypto.* |
      node "$2" ssh worker-4 --cluster "$3" -- 'mkdir python && tar x -C python'`;
    await succeeds(
      here.run(["sh", "-c", copy, "sh", python, join(checkout, "automation/k3span.js"), here.name]),
    );
    const interpreter = `ansible_python_interpreter=/home/${lab.user}/python/bin/python3.11`;
    assert.match(
      await ansible("ansible", ...ini, "worker-4", "-m", "ping", "-e", interpreter),
      /"ping": "pong"/,
    );
    await shell(lab, hosts[4], `rm -r /home/${lab.user}/python`);
  });

  it("merges its kubeconfig into one that kubectl then uses", async () => {
    await succeeds(here.k3span("kubeconfig", "--merge"));
    assert.equal(statSync(join(here.home, ".kube/config")).mode & 0o777, 0o600);
    await succeeds(
      here.run(["kubectl", "--context", `k3span-${here.name}`, "get", "node", masterName]),
    );
  });

  it("makes image pull secrets for the cluster at an address, and removes them as a set", async () => {
    const env = {
      DOCKER_REGISTRIES: "a.example, b.example",
      DOCKER_USERNAMES: "ann,bo",
      DOCKER_PASSWORDS: `x,${passwordTail}`,
    };
    const k3span = (...args) =>
      jsonOf(
        here.run(
          [
            "node",
            join(checkout, "automation/k3span.js"),
            ...args,
            "--master-ip",
            master.address,
            "--json",
          ],
          { env },
        ),
      );
    assert.deepEqual((await k3span("registry-secrets")).secrets, ["regcred-0", "regcred-1"]);
    const { data } = await there.get("secret", "regcred-1");
    const { auths } = JSON.parse(atob(data[".dockerconfigjson"]));
    assert.equal(atob(auths["b.example"].auth), `bo:${passwordTail}`);

    const { objects } = await k3span("remove-manifests", "--name", "regcred-default", "--yes");
    assert.equal(objects.deleted.length, 2);
    assert.deepEqual((await there.get("secrets")).items, []);
  });

  it("exports a stack file with which plain pulumi changes no node, and cannot destroy", async () => {
    const text = await succeeds(there.k3span("export"));
    assert.ok(!text.includes("PRIVATE KEY"));
    assert.deepEqual(Object.keys(parse(text).config["k3span:nodes"]["worker-3"].ssh.key), [
      "secure",
    ]);
    await succeeds(there.k3span("env", "--dir", "."));
    writeFileSync(there.stackFile, text);
    await succeeds(there.pulumi("preview", "--expect-no-changes"));
    await fails(there.pulumi("destroy", "--yes", "--skip-preview"), [/protected/], {
      seconds: 180,
    });
    assert.deepEqual(await there.readiness(), ready(0, 1, 2, 3, 4));
  });

  it("finds no problem, and then each that a host has", async () => {
    const healthy = await jsonOf(here.k3span("status", "--json"));
    assert.deepEqual(healthy.problems, []);
    assert.equal(healthy.nodes["worker-2"].version, healthy.k3sVersion);
    assert.ok(Date.parse(healthy.nodes["worker-2"].certificatesExpire) > Date.now());

    await shell(lab, hosts[1], "systemctl stop k3s-agent");
    await shell(lab, hosts[2], "echo 'debug: true' >>/etc/rancher/k3s/config.yaml");
    await shell(lab, hosts[3], "systemctl stop ssh ssh.socket; systemctl is-active k3s-agent");
    await there.kubectl("label", "node", "worker-0", "tier-");
    const { stdout } = await fails(here.k3span("status", "--json"), [], { code: 3 });
    const { nodes, problems } = JSON.parse(stdout);
    assert.deepEqual(
      problems
        .filter(({ code }) => code !== "not-ready")
        .map(({ node, code }) => `${node} ${code}`),
      ["worker-0 marks", "worker-1 stopped", "worker-2 config-edited", "worker-3 unreachable"],
    );
    assert.deepEqual([nodes["worker-1"].state, nodes["worker-3"].state], ["stopped", "unknown"]);
  });

  it("keeps every update in the database until prune-history is asked for", async () => {
    const query = `SELECT count(*) FROM pulumi_state WHERE key LIKE '%/history/k3span/${here.name}/%.checkpoint.json'`;
    const psql = [join(await folderOf("initdb"), "psql"), "-Atc", query];
    const login = { PGHOST: "127.0.0.1", PGUSER: "builder", PGDATABASE: "postgres" };
    const env = { ...login, PGPASSWORD: postgres.variables.POSTGRES_PASSWORD };
    const kept = async () => Number(await succeeds(lab.exec(psql, { env })));
    const before = await kept();
    assert.ok(before >= 10, `It has ${before}.`);
    await succeeds(here.k3span(...addWorker(0, "--update")));
    assert.equal(await kept(), before + 1);
    await succeeds(here.k3span("prune-history", "--keep", "4", "--yes"));
    assert.equal(await kept(), 4);
  });

  it("keeps the state of a destroy that fails, and finishes it from a new machine", async () => {
    await fails(here.k3span("destroy", "--yes"), [/node worker-3: SSH does not answer/], {
      code: 1,
      seconds: 300,
    });
    await shell(lab, hosts[3], "systemctl start ssh");

    const elsewhere = new TestCluster(lab, here.name, { ownBackend: true });
    elsewhere.env.PULUMI_BACKEND_URL = postgres.url;
    assert.ok(
      (await jsonOf(elsewhere.k3span("destroy", "--yes", "--json"))).removed.includes("worker-3"),
    );
    await Promise.all(lab.hosts.map((host) => assertClean(lab, host)));
    await fails(here.k3span("list"), [/no cluster named/], { code: 2 });
  });

  it("has shown and stored the backend's password nowhere", () => {
    const kept = [here.transcript, there.transcript, commandLines.text(), textOfFolder(here.home)];
    for (const text of [...kept, readFileSync(there.stackFile, "utf8")])
      assert.ok(!text.includes(passwordTail));
  });
});
