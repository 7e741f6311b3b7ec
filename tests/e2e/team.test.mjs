// One cluster that several people use: its founder, a colleague with a clone, and users.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { run } from "../lab/lib/process.mjs";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { addOns, Farm } from "./support/farm.mjs";
import { assertClean } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const script = join(checkout, "automation/k3span.js");
/** With no `--cluster`. */
const k3span = (person, words, options) => person.run(["node", script, ...words], options);
const git = (dir, ...args) =>
  run(["git", "-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com", ...args]);

describeSlow("a cluster that a team shares", () => {
  let lab, farm, colleague;
  const json = (...words) => jsonOf(k3span(farm, words));

  before(async () => {
    lab = await sharedLab();
    farm = new Farm(lab, "farm", ["main", "barn"], { ownBackend: false });
    cpSync(lab.keyPath, join(farm.home, "farm-key"));
    await succeeds(farm.k3span("init", "--dir", "."));
    const jump = { host: farm.hosts.main.address, keyPath: "~/farm-key" };
    farm.configure({
      ssh: { user: lab.user, keyPath: "~/farm-key" },
      k3s: { config: { disable: addOns } },
      reach: "private",
      nodes: {
        main: farm.entry("main", "master"),
        barn: farm.entry("barn", "worker", { group: "sheds", ssh: { jump } }),
      },
    });
    await succeeds(farm.k3span("up", "--yes"));
    await farm.fetchKubeconfig();
  });

  after(async () => {
    for (const node of farm.asleep) await farm.wake(node);
    await farm.wipe();
  });

  describe("in a clone under another home", () => {
    before(async () => {
      await git(farm.dir, "init", "-q");
      await git(farm.dir, "add", ".");
      await git(farm.dir, "commit", "-qm", "Describe the farm");
      colleague = new TestCluster(lab, "farm", { ownBackend: false });
      await git(colleague.dir, "clone", "-q", farm.dir, ".");
      Object.assign(colleague.env, {
        PULUMI_BACKEND_URL: `file://${farm.stateDir}`,
        PULUMI_CONFIG_PASSPHRASE_FILE: join(farm.home, ".k3span/passphrase"),
      });
    });

    it("runs plain pulumi after k3span env, with the stored keys", async () => {
      assert.doesNotMatch(await git(colleague.dir, "ls-files", "-s"), /^120000|node_modules/m);
      await succeeds(k3span(colleague, ["env"]));
      const { code, stdout, stderr } = await colleague.up("--expect-no-changes");
      assert.equal(code, 0, stdout + stderr);
      assert.ok((stdout + stderr).includes(`${colleague.home}/farm-key is missing`), stderr);
      // Pulumi notes the passphrase's salt in a stack file that has none.
      assert.match(await git(colleague.dir, "diff"), /^\+encryptionsalt:/m);
      await git(colleague.dir, "checkout", "Pulumi.farm.yaml");
    });

    it("runs k3span, which disturbs no node and leaves the clone clean", async () => {
      const disturbed = await farm.disturbedBy(async () => {
        const { code, stdout, stderr } = await k3span(colleague, ["up", "--json"]);
        assert.equal(code, 0, stderr);
        assert.deepEqual(JSON.parse(stdout).plan, []);
        assert.match(stderr, /Using cluster farm, the backend's only one/);
        assert.match(stderr, /warning: The key .*farm-key is missing/);
      });
      assert.deepEqual(disturbed, []);
      assert.equal(await git(colleague.dir, "status", "--porcelain"), "");
    });

    it("takes the variable's cluster, then the selected stack, and else asks", async () => {
      const preview = (env) => k3span(colleague, ["exec", "--dry-run", "--", "id"], { env });
      await succeeds(colleague.run(["pulumi", "stack", "init", "--no-select", "orchard"]));
      await fails(preview(), [/Say which cluster.* has farm, orchard/], { code: 2 });
      await succeeds(colleague.run(["pulumi", "stack", "select", "farm"]));
      assert.equal(await succeeds(preview()), "Would run on barn, main.\n");
      await fails(preview({ K3SPAN_CLUSTER: "orchard" }), [/Using cluster orchard/, /no node/]);
      await fails(k3span(colleague, ["destroy"]), [/delete cluster farm /], { code: 2 });
      await fails(k3span(colleague, ["destroy", "--yes"]), [/no default cluster/], { code: 2 });

      const shop = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } };
      const folder = folderWith({ "shop.json": JSON.stringify(shop) });
      await succeeds(k3span(colleague, ["deploy-manifests", folder, "--name", "shop"]));
      await farm.get("namespace", "shop");
      await succeeds(colleague.run(["pulumi", "stack", "rm", "--yes", "orchard"]));
    });
  });

  describe("for users", () => {
    const file = (name) => join(farm.home, `${name}.yaml`);
    const kubectl = (name, words) =>
      lab.exec(["kubectl", "--kubeconfig", file(name), ...words.split(" ")], { env: farm.env });
    const grant = (user, role, ...more) => ["kubeconfig", "--user", user, "--role", role, ...more];
    const forbidden = (name, words) => fails(kubectl(name, words), [/forbidden/i]);
    const shutOut = (name, words) =>
      fails(kubectl(name, words), [/forbidden|Unauthorized|logged in/i]);
    const users = async () =>
      (await json("users", "--json")).users.map((it) => [it.user, it.role, it.namespace]);

    it("lets a viewer read, but neither write nor read Secrets", async () => {
      await succeeds(k3span(farm, grant("ada", "view", "--dry-run")));
      assert.deepEqual(await users(), []);
      const { stdout, stderr } = await k3span(farm, grant("ada", "view", "--ttl", "1h"));
      writeFileSync(file("ada"), stdout);
      const { user } = parse(stdout).users[0];
      assert.deepEqual(Object.keys(user), ["token"]);
      const { exp, iat } = JSON.parse(Buffer.from(user.token.split(".")[1], "base64url"));
      assert.equal(exp - iat, 3600);
      assert.equal(Date.parse(/expires at (\S+)\./.exec(stderr)[1]), exp * 1000);

      await succeeds(kubectl("ada", "get configmaps -A"));
      await forbidden("ada", "get secrets -n kube-system");
      await forbidden("ada", "create configmap mine -n shop");
    });

    it("confines an editor to a namespace", async () => {
      await fails(k3span(farm, grant("bo", "edit", "--namespace", "shed")), [/no namespace shed/]);
      await succeeds(k3span(farm, grant("bo", "edit", "--namespace", "shop", "-o", file("bo"))));
      assert.equal(statSync(file("bo")).mode & 0o777, 0o600);
      // The grant does not keep the namespace from going with its set.
      const { objects } = await json("remove-manifests", "--name", "shop", "--dry-run", "--json");
      assert.deepEqual(objects.deleted, ["Namespace/shop"]);
      await succeeds(kubectl("bo", "create configmap mine"));
      await farm.get("configmap", "mine", "-n", "shop");
      await forbidden("bo", "get configmaps -n default");
      await forbidden("bo", "get nodes");
    });

    it("keeps the admin's entries, and a user's earlier tokens for the same grant", async () => {
      await succeeds(k3span(farm, ["kubeconfig", "-o", file("admin")]));
      await fails(k3span(farm, grant("ada", "admin", "-o", file("admin"))), [/something else/]);
      const merge = ["--merge", "-o", file("merged")];
      await succeeds(k3span(farm, ["kubeconfig", ...merge]));
      await succeeds(k3span(farm, grant("ada", "view", ...merge)));
      await succeeds(kubectl("merged", "get secrets -A"));
      await forbidden("merged", "--context ada@k3span-farm get secrets -A");
      await succeeds(kubectl("ada", "get configmaps -A"));
    });

    it("ends earlier tokens at once when the grant changes", async () => {
      const words = grant("ada", "cluster-admin", "-o", file("promoted"), "--json");
      const { replaced, kubeconfig } = await json(...words);
      assert.deepEqual([replaced.map(({ role }) => role), kubeconfig], [["view"], undefined]);
      await shutOut("ada", "get configmaps -A");
      await succeeds(kubectl("promoted", "get secrets -A"));
      assert.deepEqual(await users(), [
        ["ada", "cluster-admin", undefined],
        ["bo", "edit", "shop"],
      ]);
    });

    it("revokes one user, and leaves nothing of them", async () => {
      await succeeds(k3span(farm, ["users", "--revoke", "bo", "--dry-run"]));
      await succeeds(kubectl("bo", "get configmaps"));
      await succeeds(k3span(farm, ["users", "--revoke", "bo"]));
      await shutOut("bo", "get configmaps");
      await eventually(() => fails(kubectl("bo", "get configmaps"), [/logged in/]), 30);
      const kinds = "serviceaccounts,rolebindings,clusterrolebindings";
      const { items } = await farm.get(kinds, "-A", "-l", "k3span.io/user");
      assert.deepEqual(
        items.map(({ metadata }) => metadata.labels["k3span.io/user"]),
        ["ada", "ada"],
      );
      await succeeds(kubectl("promoted", "get secrets -A"));
      await fails(k3span(farm, ["users", "--revoke", "bo"]), [/no user bo/], { code: 2 });
    });
  });

  describe("with exec", () => {
    const exec = (...words) => k3span(farm, ["exec", ...words]);

    it("runs as the login user on all nodes, one of them behind a jump host", async () => {
      const { results } = await json("exec", "--json", "--", "id", "-un;", "echo", "--json", ">&2");
      const answer = { exitCode: 0, stdout: `${lab.user}\n`, stderr: "--json\n", truncated: false };
      assert.deepEqual(results, [
        { node: "barn", ...answer },
        { node: "main", ...answer },
      ]);
    });

    it("runs side by side, unless --parallel says otherwise", async () => {
      async function overlap(...flags) {
        const { results } = await json("exec", "--json", ...flags, "--", "date +%s; sleep 4");
        return Math.abs(results[0].stdout - results[1].stdout) < 4;
      }
      assert.deepEqual([await overlap(), await overlap("--parallel", "1")], [true, false]);
    });

    it("runs only where it is told to, and nowhere if a name is wrong", async () => {
      await succeeds(exec("--dry-run", "--", "touch ran"));
      await fails(exec("main", "born", "--", "touch ran"), [/Did you mean "barn"/], { code: 2 });
      await succeeds(exec("--group", "sheds", "--", "touch ran"));
      const lines = [/^barn \| ran\nbarn: exit 0$/m, /^main: exit 2$/m, /1 of 2. Failed: main/];
      await fails(exec("barn", "main", "--", "ls ran"), lines, { code: 1 });
    });

    it("bounds a command's time and its output", async () => {
      const command = "head -c 5000000 /dev/zero | tr '\\0' y; sleep 20";
      const call = exec("--role", "master", "--timeout", "5", "--json", "--", command);
      const [result] = JSON.parse(
        (await fails(call, [/no answer in 5s/], { code: 1 })).stdout,
      ).results;
      assert.deepEqual(
        [result.exitCode, result.stdout.length, result.truncated],
        [null, 4 * 2 ** 20, true],
      );
    });

    it("reports a node that does not answer, and goes on", async () => {
      await farm.sleep("barn");
      const call = exec("--parallel", "1", "--timeout", "15", "--", "echo here");
      await fails(call, [/^barn: (?!exit)/m, /^main \| here$/m], { code: 1 });
      await farm.wake("barn");
    });
  });

  describe("in the end", () => {
    it("tells who did what, also of updates whose copy of the state has gone", async () => {
      const refresh = ["refresh", "--yes", "--skip-preview", "--target", "**ClusterIdentity**"];
      for (let count = 0; count < 8; count++) await succeeds(colleague.pulumi(...refresh));
      await eventually(() => succeeds(k3span(farm, ["exec", "--", "true"])));
      await succeeds(farm.k3span("repair", "barn"));
      // Its name is generated, and its host does not let this user in.
      const unnamed = { role: "worker", host: lab.hosts[2].address, ssh: { user: "nobody" } };
      await fails(farm.addNode(unnamed), [/nobody/], { seconds: 180 });
      const stackFile = readFileSync(farm.stackFile);
      farm.configure({ reach: "nowhere" });
      await fails(farm.k3span("up", "--yes"), [/reach/]);
      writeFileSync(farm.stackFile, stackFile);

      const who = `${userInfo().username}@${hostname()}`;
      const { entries } = await json("history", "--json");
      assert.deepEqual(
        entries.map((it) => [it.who, [it.command, ...it.nodes, ...it.sets].join(" "), it.result]),
        [
          [who, "up", "failed"],
          [who, `add-node edge-${unnamed.host.replaceAll(".", "-")}`, "failed"],
          [who, "repair barn", "succeeded"],
          ...Array(8).fill([undefined, "pulumi refresh", "succeeded"]),
          [who, "deploy-manifests shop", "succeeded"],
          [who, "up", "succeeded"],
          [undefined, "pulumi up", "succeeded"],
          [who, "up", "succeeded"],
        ],
      );
      const kept = readdirSync(join(farm.stateDir, ".pulumi/history/k3span/farm"));
      assert.equal(kept.filter((name) => name.endsWith(".checkpoint.json")).length, 10);

      const env = { PULUMI_CONFIG_PASSPHRASE_FILE: undefined };
      const table = await succeeds(k3span(colleague, ["history", "-n", "1"], { env }));
      assert.match(table, /^WHEN +WHO +RESULT +COMMAND\n\S+Z +\S+@\S+ +failed +up\n$/);
    });

    it("is destroyed from the clone", async () => {
      await succeeds(colleague.k3span("destroy", "--yes"));
      await Promise.all(Object.values(farm.hosts).map((host) => assertClean(lab, host)));
    });
  });
});
