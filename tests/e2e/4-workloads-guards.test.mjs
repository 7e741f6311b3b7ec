// What workloads must not lose, leak or get wrong, on a cluster of one server with real volumes.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import {
  claim,
  configMap,
  deployment,
  goat,
  goatCrd,
  inNamespace,
  listOf,
  middleware,
  namespace,
  podOnClaim,
  storeChart,
} from "./support/workloads.mjs";

describe("workloads' guards", () => {
  let lab, cluster, temp;

  const deploy = (name, objects, ...flags) => {
    const folder = folderWith({ "all.json": listOf(objects) });
    return cluster.k3span("deploy-manifests", folder, "--name", name, ...flags);
  };
  const deployRelease = (name, release, ...flags) => {
    cluster.write(
      "release.json",
      JSON.stringify({ helm: { [name]: { chart: "./store", ...release } } }),
    );
    return cluster.k3span("deploy-manifests", "--config", "release.json", "--name", name, ...flags);
  };
  const remove = (name, ...flags) =>
    cluster.k3span("remove-manifests", "--name", name, "--yes", ...flags);
  const create = (...objects) =>
    cluster.kubectl("create", "-f", join(folderWith({ "a.json": listOf(objects) }), "a.json"));
  const stands = async (...args) => {
    const found = await cluster.kubectl("get", ...args, "--ignore-not-found", "-o", "json");
    return found !== "" && !JSON.parse(found).metadata.deletionTimestamp;
  };
  const kubeconfigsLeft = () => readdirSync(temp).filter((name) => name.startsWith("kubeconfig"));

  /** Gives what a command prints in a pod that mounts the claim. */
  async function onVolume(claimName, home, command) {
    await create(inNamespace(home, podOnClaim("visit", claimName, command)));
    const visit = ["pod/visit", "-n", home];
    await cluster.kubectl(
      "wait",
      ...visit,
      "--for=jsonpath={.status.phase}=Succeeded",
      "--timeout=3m",
    );
    const printed = await cluster.kubectl("logs", ...visit);
    await cluster.kubectl("delete", ...visit);
    return printed;
  }

  before(async () => {
    lab = await sharedLab();
    cluster = new TestCluster(lab, "cellar", { ownBackend: true });
    cluster.env.TMPDIR = temp = folderWith();
    await cluster.initProject();
    for (const [name, text] of Object.entries(storeChart)) cluster.write(name, text);
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      nodes: { main: { role: "master", host: lab.hosts[0].address } },
      manifests: [{ path: "base" }],
    });
  });

  after(() => lab.resetHost(lab.hosts[0].name));

  it("wait in a cluster's first up for the kinds that k3s brings late", async () => {
    const chartConfig = {
      apiVersion: "helm.cattle.io/v1",
      kind: "HelmChartConfig",
      metadata: { name: "traefik", namespace: "kube-system" },
      spec: { valuesContent: "logs: {}" },
    };
    cluster.write("base/routes.json", listOf([middleware("of-folder"), chartConfig]));
    cluster.write("door/Chart.yaml", "{ apiVersion: v2, name: door, version: 1.0.0 }");
    const ifServed = '{{ if .Capabilities.APIVersions.Has "traefik.io/v1alpha1" }}';
    cluster.write(
      "door/templates/a.yaml",
      `${ifServed}${JSON.stringify(middleware("of-chart"))}{{ end }}`,
    );
    cluster.configure({ helm: { door: { chart: "./door" } } });
    const result = await cluster.up();
    await cluster.fetchKubeconfig();
    await succeeds(result);
    assert.equal((await cluster.get("middlewares")).items.length, 2);
    await cluster.get("helmchartconfig", "traefik", "-n", "kube-system");

    const misspelt = { ...middleware("a"), kind: "Midleware" };
    await fails(deploy("typo", [misspelt]), [/no kind Midleware/], { code: 2 });
  });

  it("refuse a change that k3s would undo, and name its own way", async () => {
    const coredns = inNamespace("kube-system", configMap("coredns", { Corefile: ".:53 {}" }));
    const notDefault = {
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: {
        name: "local-path",
        annotations: { "storageclass.kubernetes.io/is-default-class": "false" },
      },
    };
    const expected = [
      /coredns .* puts back data.Corefile .*coredns-custom.*list coredns under disable/,
      /local-path .* puts back \S+is-default-class .*list local-storage under disable/,
    ];
    await fails(deploy("dns", [coredns, notDefault], "--dry-run"), expected, { code: 2 });
    await fails(deploy("dns", [coredns, notDefault]), expected, { code: 2 });
  });

  it("refuse a Helm upgrade that drops a claim, and show what an upgrade does", async () => {
    await succeeds(deployRelease("db", { values: { persistence: { enabled: true } } }));
    await onVolume("db-data", "default", "echo turnips >/data/stock");
    const typo = { values: { persistance: { enabled: true }, size: "large" } };
    const refusal = [
      /PersistentVolumeClaim\/db-data: would be deleted by the upgrade of HelmRelease\/db/,
    ];
    await fails(deployRelease("db", typo), refusal, { code: 2 });

    const plan = await succeeds(deployRelease("db", typo, "--dry-run", "--allow-data-loss"));
    assert.match(plan, /ConfigMap\/db would be changed\n {2}data.size: "small" → "large"\n/);
    assert.match(plan, /PersistentVolumeClaim\/db-data would be deleted\n/);
    assert.equal(await onVolume("db-data", "default", "cat /data/stock"), "turnips\n");
  });

  it("leave a set's Namespace and CRD when they hold what is another's", async () => {
    const shared = configMap("shared", { a: "1" });
    await succeeds(deploy("barn", [namespace("barn"), goatCrd, goat("own", {})]));
    cluster.write("base/hay.json", listOf([inNamespace("barn", claim("hay")), shared]));
    cluster.write("base/notes.json", listOf([configMap("notes", {})]));
    await succeeds(cluster.k3span("up", "--yes"));
    await onVolume("hay", "barn", "echo bales >/data/stock");
    await create(goat("stray", {}));

    const { stderr } = await remove("barn");
    assert.match(stderr, /Namespace\/barn stays, .*: PersistentVolumeClaim\/barn\/hay\./);
    assert.match(stderr, /goats.farm.example stays, .*: Goat.farm.example\/stray\./);
    assert.equal(await onVolume("hay", "barn", "cat /data/stock"), "bales\n");
    assert.deepEqual([await stands("goat", "own"), await stands("goat", "stray")], [false, true]);
  });

  it("take a file that has been emptied for an error, not for an order to prune", async () => {
    cluster.write("base/notes.json", "");
    await fails(cluster.up(), [
      /notes.json: holds no Kubernetes object, so ConfigMap\/notes would/,
    ]);
    assert.ok(await stands("configmap", "notes"));
    rmSync(join(cluster.dir, "base/notes.json"));
  });

  it("hand an object that leaves a stack file over to the set that holds it too", async () => {
    await succeeds(deploy("other", [configMap("shared", { a: "1" })]));
    const { uid } = (await cluster.get("configmap", "shared")).metadata;
    cluster.write("base/hay.json", listOf([inNamespace("barn", claim("hay"))]));
    await succeeds(cluster.up());
    assert.match(cluster.transcript, /ConfigMap\/shared stays, since manifests.other holds it too/);
    const { metadata, data } = await cluster.get("configmap", "shared");
    assert.deepEqual(
      [metadata.uid, metadata.annotations["k3span.io/made-by"], data],
      [uid, "manifests.other", { a: "1" }],
    );
    assert.equal(await stands("configmap", "notes"), false);
  });

  it("leave no kubeconfig in the temp folder", async () => {
    assert.deepEqual(kubeconfigsLeft(), []);
    await succeeds(remove("other"));
    assert.equal(await stands("configmap", "shared"), false);
    assert.deepEqual(kubeconfigsLeft(), []);
  });

  describeSlow("in rarer cases", () => {
    it("keep a claim that an upgrade drops unforeseen, and delete one with consent", async () => {
      const persistence = { enabled: true };
      const { stderr } = await deployRelease("db", {
        values: { persistence, onlyAtInstall: true },
      });
      assert.match(stderr, /db-data has left HelmRelease\/db, and was kept/);
      assert.equal(await onVolume("db-data", "default", "cat /data/stock"), "turnips\n");

      await succeeds(deployRelease("db", { values: { persistence } }));
      // With no values at all, Helm's own default is to keep the last ones.
      await fails(deployRelease("db", {}, "--dry-run"), [/db-data: would be deleted/], { code: 2 });
      assert.match(await succeeds(deployRelease("db", {}, "--allow-data-loss")), /1 deleted/);
      assert.equal(await stands("pvc", "db-data"), false);
    });

    it("show no secret among a release's changes, nor one that it has had", async () => {
      await succeeds(deployRelease("db", { secretValues: { size: "s3cret-size" } }));
      const plan = await succeeds(deployRelease("db", { values: { size: "big" } }, "--dry-run"));
      assert.match(plan, /data.size: \[secret\]/);
      assert.ok(!cluster.transcript.includes("s3cret-size"));
    });

    it("run no hook in an upgrade with hooks: false", async () => {
      const upgrade = (size, hooks) => deployRelease("db", { hooks, values: { hook: true, size } });
      await succeeds(upgrade("a", false));
      assert.equal(await stands("configmap", "db-hook"), false);
      await succeeds(upgrade("b", true));
      assert.ok(await stands("configmap", "db-hook"));
    });

    it("recreate a StatefulSet whose old pods it does not select", async () => {
      const herd = (track) => [{ ...deployment("herd", {}, track), kind: "StatefulSet" }];
      await succeeds(deploy("herd", herd("first")));
      await succeeds(deploy("herd", herd("next"), "--timeout", "60"));
      assert.equal((await cluster.get("pod", "herd-0")).metadata.labels.track, "next");
    });

    it("lose no object with an immutable change to an update that leaves it out", async () => {
      const fix = (word) =>
        cluster.write(
          "base/fixed.json",
          listOf([{ ...configMap("fixed", { word }), immutable: true }]),
        );
      const word = async () => (await cluster.get("configmap", "fixed")).data.word;
      fix("first");
      await succeeds(cluster.up());
      fix("second");
      await succeeds(cluster.up("--target", "**::k3s-main/*"));
      assert.match(cluster.transcript, /fixed stays as it is/);
      assert.equal(await word(), "first");
      await succeeds(cluster.up());
      assert.equal(await word(), "second");
      await succeeds(cluster.up("--expect-no-changes"));

      fix("third");
      await succeeds(cluster.up("--exclude", "**::k3s:ConfigMap/fixed"));
      assert.equal(await word(), "third");
      await succeeds(cluster.up());
      await succeeds(cluster.up("--expect-no-changes"));
    });

    it("prune what a killed update of a set had no time to store", async () => {
      const [first, second] = [configMap("stored", {}), configMap("unstored", {})];
      await succeeds(deploy("killed", [first]));
      const onState = (verb) =>
        cluster.run([
          "pulumi",
          "stack",
          verb,
          "--file",
          "kept.json",
          "-s",
          "cellar.manifests.killed",
        ]);
      await succeeds(onState("export"));
      await succeeds(deploy("killed", [first, second]));
      await succeeds(onState("import"));
      assert.match(await succeeds(deploy("killed", [first])), /1 deleted/);
      assert.equal(await stands("configmap", "unstored"), false);

      await succeeds(deploy("killed", [configMap("stored", { a: "1" })]));
      await succeeds(onState("export"));
      await succeeds(deploy("killed", [configMap("stored", { a: "2" })]));
      await succeeds(onState("import"));
      await succeeds(deploy("killed", [configMap("stored", { a: "1" })]));
      assert.deepEqual((await cluster.get("configmap", "stored")).data, { a: "1" });
    });

    it("guard a stack file's release in the preview, and list its changes", async () => {
      const helm = (values) => ({ door: { chart: "./door" }, shelf: { chart: "./store", values } });
      cluster.configure({ helm: helm({ persistence: { enabled: true } }) });
      await succeeds(cluster.up());
      cluster.configure({ helm: helm({ size: "large" }) });
      await fails(cluster.pulumi("preview"), [/shelf-data: would be deleted by the upgrade/]);
      cluster.configure({ allowDataLoss: ["PersistentVolumeClaim/shelf-data"] });
      assert.match(
        await succeeds(cluster.pulumi("preview")),
        /shelf changes ConfigMap\/shelf\s+data.size: "small" → "large"\s+\S+ deletes \S+shelf-data/,
      );
      await succeeds(cluster.up());
      await succeeds(cluster.up("--expect-no-changes"));
    });

    it("ask for each object of another's before they prune a Namespace, or a claim's owner", async () => {
      cluster.write("base/yard.json", listOf([namespace("yard"), configMap("keeper", {})]));
      await succeeds(cluster.up());
      const { apiVersion, kind, metadata } = await cluster.get("configmap", "keeper");
      const dependent = claim("dependent");
      dependent.metadata.ownerReferences = [
        { apiVersion, kind, name: "keeper", uid: metadata.uid },
      ];
      await create(inNamespace("yard", configMap("by-hand", {})), dependent);
      rmSync(join(cluster.dir, "base/yard.json"));
      cluster.configure({ allowDataLoss: ["Namespace/yard"] });
      await fails(cluster.up(), [
        /ConfigMap\/yard\/by-hand: was made by someone else, and would be deleted with Namespace\/yard/,
        /PersistentVolumeClaim\/dependent: would be deleted with ConfigMap\/keeper/,
      ]);
      await succeeds(cluster.k3span("up", "--yes", "--allow-data-loss"));
      assert.equal(await stands("namespace", "yard"), false);
    });

    it("delete what a set has left to the stack file, when it leaves that too", async () => {
      const heirloom = [configMap("heirloom", { a: "1" })];
      await succeeds(deploy("first", heirloom));
      cluster.write("base/heirloom.json", listOf(heirloom));
      await succeeds(cluster.up());
      await succeeds(remove("first"));
      assert.ok(await stands("configmap", "heirloom"));
      rmSync(join(cluster.dir, "base/heirloom.json"));
      await succeeds(cluster.up());
      assert.equal(await stands("configmap", "heirloom"), false);
    });

    it("leave a Namespace when a stack of workloads is destroyed", async () => {
      const apps = new TestCluster(lab, "apps", { ownBackend: true });
      apps.env = cluster.env;
      await apps.initProject();
      apps.write("a.json", listOf([namespace("loft"), inNamespace("loft", configMap("own", {}))]));
      apps.configure({ cluster: cluster.name, manifests: [{ path: "a.json" }] });
      await succeeds(apps.up());
      await create(inNamespace("loft", claim("by-hand")));
      await onVolume("by-hand", "loft", "echo apples >/data/stock");
      await succeeds(apps.pulumi("destroy", "--yes", "--skip-preview", "--remove"));
      assert.equal(await stands("configmap", "own", "-n", "loft"), false);
      assert.equal(await onVolume("by-hand", "loft", "cat /data/stock"), "apples\n");
    });

    it("let through what outlasts a server's start, and a replacement of a disabled add-on", async () => {
      const inSystem = (data) => listOf([inNamespace("kube-system", configMap("coredns", data))]);
      const live = async () =>
        (await cluster.get("configmap", "coredns", "-n", "kube-system")).data;
      cluster.write("base/dns.json", inSystem({ note: "ours" }));
      await succeeds(cluster.up());
      const byHand = JSON.stringify({ data: { Corefile: "by hand" } });
      await cluster.kubectl("patch", "configmap", "coredns", "-n", "kube-system", "-p", byHand);
      await shell(lab, lab.hosts[0], "systemctl restart k3s");
      await eventually(async () => assert.match((await live()).Corefile, /kubernetes/));
      assert.equal((await live()).note, "ours");

      cluster.write("base/dns.json", inSystem({ Corefile: ".:53 {}" }));
      await fails(cluster.pulumi("preview"), [/puts back data.Corefile/]);
      cluster.configure({ k3s: { config: { disable: ["coredns"] } } });
      await succeeds(cluster.pulumi("up", "--yes"));
      assert.deepEqual(await live(), { Corefile: ".:53 {}" });
    });

    it("hand over when the last workload leaves the file", async () => {
      await succeeds(deploy("routes", [middleware("of-folder")]));
      cluster.configure({ manifests: undefined, helm: undefined, allowDataLoss: true });
      for (let round = 0; round < 2; round++) await succeeds(cluster.up());
      const { items } = await cluster.get("middlewares");
      assert.deepEqual(
        items.map(({ metadata }) => metadata.name),
        ["of-folder"],
      );
      await succeeds(cluster.up("--expect-no-changes"));
      assert.deepEqual(kubeconfigsLeft(), []);
    });
  });
});

// With a release beside them, custom resources would be let through for its sake.
describeSlow("a first up with manifests alone", () => {
  it("waits for Traefik's kinds", async () => {
    const lab = await sharedLab();
    const [host] = lab.hosts;
    const cluster = new TestCluster(lab, "gate", { ownBackend: true });
    await cluster.initProject();
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      nodes: { main: { role: "master", host: host.address } },
      manifests: [{ path: folderWith({ "a.json": listOf([middleware("strip")]) }) }],
    });
    try {
      await succeeds(cluster.up());
      await cluster.fetchKubeconfig();
      await cluster.get("middleware", "strip");
    } finally {
      await lab.resetHost(host.name);
    }
  });
});
