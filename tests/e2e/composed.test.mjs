// A program of the user's own around a Cluster. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const program = `
const { writeFileSync } = require("node:fs");
const { ConfigMap } = require("@pulumi/kubernetes/core/v1/configMap");
const pulumi = require("@pulumi/pulumi");
const { RandomId } = require("@pulumi/random");
const { Cluster } = require(${JSON.stringify(checkout)});

const { user, key, master, worker } = JSON.parse(process.env.SETTINGS);
// As a cloud's outputs are, these are unknown until their resource is made.
const made = (name, value) => new RandomId(name, { byteLength: 4 }).hex.apply(() => value);
const address = made("vm", worker);
address.apply(() => writeFileSync("vm-made", ""));

const cluster = new Cluster("shop", {
  ssh: { user, key: pulumi.secret(made("key", key)) },
  k3s: { config: { disable: ["coredns", "local-storage", "metrics-server", "traefik"] } },
  nodes: {
    main: { role: "master", host: master },
    barn: { role: "worker", machine: { connection: { host: address } }, labels: { zone: made("zone", "north") } },
  },
});
new ConfigMap("id", { metadata: { name: "id" }, data: { id: cluster.clusterId } }, { provider: cluster.provider });
exports.k3span = cluster.record;
`;

const launcher = join(checkout, "automation/k3span.js");

describe("a Cluster in the user's own program", () => {
  let lab, stack, main, barn, key;
  const k3span = (command, ...args) =>
    stack.run(["node", launcher, command, "--dir", ".", "--cluster", stack.name, ...args]);

  before(async () => {
    lab = await sharedLab();
    [main, barn] = lab.hosts;
    key = readFileSync(lab.keyPath, "utf8");
    stack = new TestCluster(lab, "dev", { ownBackend: true });
    stack.env.SETTINGS = JSON.stringify({
      user: lab.user,
      key,
      master: main.address,
      worker: barn.address,
    });
    const files = {
      "index.js": program,
      "package.json": "{}",
      "Pulumi.yaml": "name: store\nruntime: { name: nodejs, options: { typescript: false } }\n",
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(stack.dir, name), text);
    symlinkSync(join(checkout, "node_modules"), join(stack.dir, "node_modules"));
    await succeeds(stack.run(["pulumi", "stack", "init", stack.name]));
  });

  after(() => Promise.all([main, barn].map(({ name }) => lab.resetHost(name))));

  it("is previewed from nothing", async () => {
    const preview = await succeeds(stack.pulumi("preview", "--diff"));
    for (const name of ["shop-main/service", "shop-barn/service", "shop-provider", "ConfigMap::id"])
      assert.ok(preview.includes(name), `${name} is not in:\n${preview}`);
    await fails(k3span("status"), [/export const k3span = cluster.record/]);
  });

  it("comes up, with a machine that is still booting", async () => {
    await lab.stopHost(barn.name);
    const up = succeeds(stack.up());
    const boot = async () => {
      const { mtimeMs } = await eventually(() => statSync(join(stack.dir, "vm-made")));
      // Longer than a host that should be up is given.
      await eventually(() => assert.ok(Date.now() > mtimeMs + 12_000));
      await lab.startHost(barn.name);
    };
    await Promise.all([up, boot()]);
    await succeeds(stack.pulumi("preview", "--expect-no-changes"));
  });

  it("keeps its key out of all that is printed or stored", async () => {
    await succeeds(stack.pulumi("stack", "export"));
    assert.ok(!stack.transcript.includes(key.split("\n")[2]));
  });

  it("is read by the k3span command", async () => {
    const { healthy, nodes } = await jsonOf(k3span("status", "--json"));
    assert.deepEqual([healthy, nodes.main.state, nodes.barn.state], [true, "ready", "ready"]);

    stack.kubeconfig = join(stack.home, "kubeconfig");
    writeFileSync(stack.kubeconfig, await succeeds(k3span("kubeconfig")));
    const { labels } = (await stack.get("node", "barn")).metadata;
    assert.equal(labels.zone, "north");
    assert.equal((await stack.get("configmap", "id")).data.id, labels["k3span.io/cluster"]);

    assert.equal(await succeeds(k3span("ssh", "barn", "--", "whoami")), `${lab.user}\n`);
    assert.match(await succeeds(k3span("exec", "barn", "--", "whoami")), new RegExp(lab.user));
    assert.match(await succeeds(k3span("history")), /succeeded/);
    assert.equal((await jsonOf(k3span("env", "--json"))).env.PULUMI_STACK, stack.name);
    assert.deepEqual((await jsonOf(k3span("users", "--json"))).users, []);
    assert.notEqual(await succeeds(k3span("logs", "main")), "");
    const { file, node } = await jsonOf(k3span("backup", "--json"));
    assert.deepEqual([node, statSync(file).size > 0], ["main", true]);
  });

  it("is not changed by the k3span command", async () => {
    for (const command of ["up", "destroy"])
      await fails(k3span(command, "--yes"), [/change that program and run "pulumi up"/]);
  });

  it("is destroyed", async () => {
    await succeeds(stack.pulumi("destroy", "--yes", "--skip-preview"));
    await Promise.all([main, barn].map((host) => assertClean(lab, host)));
  });
});
