// Workloads on one small cluster. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { startWorkloadServer } from "../lab/workloads/index.mjs";
import { checkout, folderWith, realManifests } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean } from "./support/hosts.mjs";
import { startUntil } from "./support/interrupt.mjs";
import { textOfFolder } from "./support/secrets.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import {
  claim,
  configMap,
  deployment,
  goat,
  goatCrd,
  job,
  vetChart,
} from "./support/workloads.mjs";

const marker = `marker${Math.random().toString(36).slice(2)}offer`;
const example = join(checkout, "examples/workloads/shop");

describe("workloads", () => {
  let lab, cluster, server;

  const deploy = async (...args) => (await cluster.json("deploy-manifests", ...args)).objects;
  const remove = (name) => cluster.json("remove-manifests", "--name", name, "--yes");
  const changes = ({ created, changed, deleted }) => [...created, ...changed, ...deleted];
  const uidOf = async (...args) => (await cluster.get(...args)).metadata.uid;
  /** The arguments that deploy these objects as a set. */
  const set = (name, objects) => {
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
    return [folderWith({ "all.json": list }), "--name", name];
  };

  before(async () => {
    lab = await sharedLab();
    cluster = new TestCluster(lab, "market", { ownBackend: true });
    await cluster.initProject();
    server = await startWorkloadServer(lab, folderWith(), folderWith(vetChart));
  });

  after(() => server.stop());

  it("come up in one pulumi up with their cluster: templates, a patch, hooks and a chart", async () => {
    for (const part of ["apps", "chart", "hooks.js"])
      cpSync(join(example, part), join(cluster.dir, part), { recursive: true });
    const { config } = parse(readFileSync(join(example, "Pulumi.dev.yaml"), "utf8"));
    const [main, barn] = lab.hosts;
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      nodes: {
        main: { role: "master", host: main.address },
        barn: { role: "worker", host: barn.name },
      },
      manifests: config["k3span:manifests"],
      helm: config["k3span:helm"],
    });
    for (const key of [
      "manifests[0].values.offer",
      "helm.stock.values.item",
      "secrets.till.data.code",
    ]) {
      const setSecret = ["pulumi", "config", "set", "--secret", "--path", `k3span:${key}`];
      await succeeds(cluster.run(setSecret, { input: marker }));
    }
    assert.match(await succeeds(cluster.pulumi("preview")), /HelmRelease\/shop\/stock/);
    await succeeds(cluster.up());

    await cluster.fetchKubeconfig();
    const inShop = (...args) => cluster.get(...args, "-n", "shop");
    const [front, pages] = [
      await inShop("deployment", "front"),
      await inShop("configmap", "pages"),
    ];
    assert.deepEqual(
      [front.status.readyReplicas, front.metadata.labels],
      [2, { cluster: "market" }],
    );
    assert.deepEqual(pages.data, {
      "offer.txt": marker,
      "nodes.txt": `main ${main.address}\nbarn ${barn.address}\n`,
    });
    assert.equal((await inShop("configmap", "stock")).data.item, marker);
    assert.equal(atob((await cluster.get("secret", "till")).data.code), marker);
    const { completionTime } = (await inShop("job", "stock-count")).status;
    assert.ok(completionTime <= front.metadata.creationTimestamp);
  });

  it("change nothing when a file moves or a controller adds a label, and show no secret", async () => {
    cpSync(join(cluster.dir, "apps/pages.yaml.j2"), join(cluster.dir, "apps/sub/moved.yml.j2"));
    rmSync(join(cluster.dir, "apps/pages.yaml.j2"));
    await cluster.kubectl("label", "deployment", "front", "-n", "shop", "added=later");
    await succeeds(cluster.up("--refresh", "--expect-no-changes"));
    assert.ok(!cluster.transcript.includes(marker), "in output");
    const stored = textOfFolder(cluster.stateDir) + (await cluster.json("export")).stackFile;
    assert.match(stored, /nodes\.txt/);
    for (const secret of [marker, btoa(marker)]) assert.ok(!stored.includes(secret), "in state");
  });

  it("are checked against the schemas before any is applied", async () => {
    const objects = [
      configMap("fine", {}),
      deployment("typo", { replica: 1, minReadySeconds: "1" }),
      { ...configMap("odd", {}), kind: "ConfigMapp" },
      goatCrd,
      goat("billy", { legs: "four" }),
    ];
    const expected = [
      /all.json:1: Deployment.apps\/typo: spec.replica is not a known field. Did you mean "replicas"/,
      /spec.minReadySeconds must be a whole number/,
      /no kind ConfigMapp in v1/,
      /billy: spec.legs must be a whole number/,
    ];
    const [folder] = set("bad", objects);
    await fails(cluster.k3span("deploy-manifests", folder, "--name", "bad"), expected, { code: 2 });
    assert.equal(await cluster.exists("configmap", "fine"), false);
    await fails(cluster.k3span("render", folder, "--validate"), expected, { code: 2 });
  });

  it("are updated in place or recreated, and lose data only with consent", async () => {
    const before = [
      configMap("notes", { a: "1" }),
      deployment("web"),
      job("once", "1"),
      claim("disk", "a"),
    ];
    assert.equal((await deploy(...set("app", before))).created.length, 4);
    const uids = () =>
      Promise.all(["cm/notes", "deploy/web", "job/once", "pvc/disk"].map((it) => uidOf(it)));
    const first = await uids();

    const after = [
      configMap("notes", { a: "2" }),
      deployment("web", {}, "next"),
      job("once", "2"),
      claim("disk", "b"),
    ];
    await fails(
      cluster.k3span("deploy-manifests", ...set("app", after)),
      [
        /PersistentVolumeClaim\/disk: would be recreated.*--allow-data-loss|--allow-data-loss[^]*PersistentVolumeClaim\/disk: would be recreated/,
      ],
      { code: 2 },
    );
    const dryRun = await succeeds(
      cluster.k3span("deploy-manifests", ...set("app", after), "--allow-data-loss", "--dry-run"),
    );
    assert.match(dryRun, /ConfigMap\/notes would be changed\n {2}data.a: "1" → "2"\n/);
    assert.match(dryRun, /Deployment.apps\/web would be recreated\n/);
    assert.match(dryRun, /0 created, 4 changed, 0 deleted, 0 unchanged \(dry run\)/);
    assert.deepEqual(await uids(), first);

    await deploy(...set("app", after), "--allow-data-loss");
    assert.deepEqual(
      (await uids()).map((uid, at) => uid === first[at]),
      [true, false, false, false],
    );
    // The old Deployment's pods, which the new one does not select, have gone now that it is ready.
    assert.equal(await cluster.exists("replicaset", "-l", "app=web,track=first"), false);

    await fails(
      cluster.k3span("deploy-manifests", ...set("app", after.slice(0, 3))),
      [/disk: would be deleted/],
      { code: 2 },
    );
    await cluster.kubectl("delete", "configmap", "notes");
    await cluster.kubectl("scale", "deployment", "web", "--replicas=0");
    const mended = await deploy(...set("app", after.slice(0, 2)), "--allow-data-loss");
    assert.deepEqual(changes(mended), [
      "ConfigMap/notes",
      "Deployment.apps/web",
      "Job.batch/once",
      "PersistentVolumeClaim/disk",
    ]);
    assert.equal((await cluster.get("deployment", "web")).status.readyReplicas, 1);
    await remove("app");
    await eventually(async () =>
      assert.equal(await cluster.exists("pods", "-l", "app=web"), false),
    );
  });

  it("stay while another set holds them, and go with the last", async () => {
    const inShed = ["--namespace", "shed", "--create-namespace"];
    const rake = configMap("rake", { a: "1" });
    await deploy(...set("left", [rake, configMap("hoe", {})]), ...inShed);
    const uid = await uidOf("configmap", "rake", "-n", "shed");
    await deploy(...set("right", [rake]), ...inShed);
    assert.deepEqual((await remove("left")).objects.deleted, ["ConfigMap/shed/hoe"]);
    const { metadata, data } = await cluster.get("configmap", "rake", "-n", "shed");
    assert.deepEqual([metadata.uid, data], [uid, { a: "1" }]);
    await remove("right");
    assert.equal(await cluster.exists("namespace", "shed"), false);
  });

  it("that do not become ready are reported with their pods' reasons, also a second time", async () => {
    const [crashing, homeless] = [deployment("crashing"), deployment("homeless")];
    crashing.spec.template.spec.containers[0].command = ["sh", "-c", "exit 3"];
    crashing.spec.minReadySeconds = 5;
    homeless.spec.template.spec.nodeSelector = { no: "where" };
    const reasons = [
      /apps\/crashing: after \d+ s, .*pod crashing-.*exited with 3/,
      /apps\/homeless: .*Unschedulable: .*selector/,
    ];
    for (const timeout of ["12", "1"]) {
      const args = [...set("sick", [crashing, homeless]), "--timeout", timeout];
      await fails(cluster.k3span("deploy-manifests", ...args), reasons, { code: 1, seconds: 120 });
    }

    // Neither a refused object nor Ctrl-C waits for the time limit of the others.
    const refused = { ...configMap("refused", {}), data: { "no/slash": "" } };
    await fails(
      cluster.k3span("deploy-manifests", ...set("sick", [homeless, refused])),
      [/all\.json:1: ConfigMap\/refused is not valid: .*no\/slash/],
      { seconds: 120 },
    );
    const running = await startUntil(
      cluster,
      ["deploy-manifests", ...set("sick", [homeless])],
      /applying the workloads/,
    );
    await sleep(3000);
    const stopped = Date.now();
    process.kill(running.pid, "SIGINT");
    assert.equal((await running.ended)[0], 130);
    assert.ok(Date.now() - stopped < 60_000);
    await remove("sick");
  });

  it("wait for the CRD and the webhook that a release of the same run brings", async () => {
    const values = { url: `https://${server.host}/mutate`, caBundle: server.caBundle };
    const helm = {
      vet: { repo: `https://${server.host}`, chart: "vet", version: "1.0.0", values },
      nurse: {
        chart: `oci://${server.host}/vet`,
        version: "1.0.0",
        after: "goats",
        secretValues: { note: marker },
      },
    };
    const folder = folderWith({
      "config.json": JSON.stringify({ helm, manifests: [{ path: "goats" }] }),
      "goats/billy.json": JSON.stringify(goat("billy", { legs: 4 })),
    });
    const args = ["deploy-manifests", "--config", join(folder, "config.json"), "--name", "herd"];
    const env = { SSL_CERT_FILE: server.certificateFile };
    const deploying = succeeds(cluster.launch("k3span", args, { env }));
    await Promise.race([
      deploying,
      eventually(() =>
        cluster.get("deployment", "vet").then(({ status }) => assert.ok(status.readyReplicas)),
      ),
    ]);
    await sleep(5000);
    assert.deepEqual(
      [await cluster.exists("goat", "billy"), await cluster.exists("configmap", "nurse")],
      [false, false],
    );
    server.setOpen(true);
    assert.match(await deploying, /3 created/);
    assert.equal((await cluster.get("goat", "billy")).metadata.labels.vetted, "yes");
    assert.equal((await cluster.get("configmap", "nurse")).data.note, marker);

    // An upgrade is foreseen for a chart from a repository, and for one from a registry.
    helm.vet.values.url += "?next";
    helm.nurse.secretValues.note += "2";
    writeFileSync(
      join(folder, "config.json"),
      JSON.stringify({ helm, manifests: [{ path: "goats" }] }),
    );
    const plan = await succeeds(cluster.launch("k3span", [...args, "--dry-run"], { env }));
    assert.match(plan, /\/vet would be changed\n {2}webhooks\[0\].clientConfig.url: .*\?next"/);
    assert.match(plan, /ConfigMap\/nurse would be changed\n {2}data.note: \[secret\]/);

    await fails(cluster.k3span("deploy-manifests", ...set("herd", [configMap("a", {})])), [
      /goats.farm.example: would be deleted/,
    ]);
    await remove("herd");
    assert.equal(await cluster.exists("crd", "goats.farm.example"), false);
    assert.ok(!(cluster.transcript + textOfFolder(cluster.stateDir)).includes(marker));
  });

  const reason = existsSync(realManifests)
    ? ""
    : " (skipped: set K3SPAN_TEST_MANIFESTS to the folder that holds them)";
  (reason ? describe.skip : describe)(`from real folders${reason}`, () => {
    const render = (...args) =>
      jsonOf(
        cluster.run(["node", join(checkout, "automation/k3span.js"), "render", ...args, "--json"]),
      );
    const folders = {
      "kube-prometheus": 131,
      metallb: 28,
      "microservices-demo": 35,
      guestbook: 6,
      "local-path-provisioner": 9,
      "podinfo-kustomize": 3,
      "storm-json": 5,
    };
    const flagsFor = (name) =>
      name === "guestbook" ? ["--exclude", "all-in-one", "--exclude", "legacy"] : [];

    it("are read as kubectl reads them", async () => {
      for (const [name, count] of Object.entries(folders)) {
        const folder = join(realManifests, name);
        const input = existsSync(join(folder, "kustomization.yaml"))
          ? ["-k", folder]
          : ["-f", folder, `--recursive=${name !== "guestbook"}`];
        const printed = await cluster.kubectl(
          "patch",
          "--local",
          "--type=merge",
          "-p",
          "{}",
          "-o",
          "json",
          ...input,
        );
        const theirs = printed.split(/^(?=\{)/m).map((text) => JSON.parse(text));
        const key = ({ kind, metadata }) => [kind, metadata.namespace, metadata.name].join();
        const byKey = (objects) => Object.fromEntries(objects.map((it) => [key(it), it]));
        const ours = await render(folder, ...flagsFor(name));
        assert.equal(ours.length, count, name);
        assert.deepEqual(byKey(ours), byKey(theirs), name);
      }
      await fails(cluster.k3span("render", join(realManifests, "guestbook")), [
        /all-in-one\/\S+: Deployment.apps\/redis-replica is also in \S+\/redis-replica-deployment.yaml/,
      ]);
    });

    /** kube-prometheus and local-path-provisioner have objects of these names too. */
    const sharedWithK3s = async () => [
      (await cluster.get("apiservice", "v1beta1.metrics.k8s.io")).spec,
      (await cluster.get("clusterrolebinding", "local-path-provisioner-bind")).subjects,
    ];

    function lifeOf(name) {
      it(`${name} applies whole, changes nothing a second time, and leaves nothing`, async () => {
        const folder = join(realManifests, name);
        const flags = flagsFor(name);
        if (name === "metallb") {
          server.setOpen(true);
          // Its controller's image cannot be had, so the lab serves its webhooks.
          const clientConfig = {
            url: `https://${server.host}/validate`,
            caBundle: server.caBundle,
          };
          const hooks = `exports.transformers = [(it) => it.webhooks?.forEach((hook) => (hook.clientConfig = ${JSON.stringify(clientConfig)}))]`;
          flags.push("--hooks", join(folderWith({ "hooks.js": hooks }), "hooks.js"));
        }
        const objects = await render(folder, ...flags);
        const file = join(
          folderWith({
            "all.json": JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }),
          }),
          "all.json",
        );
        // It fails for a kind that the cluster does not have, and prints the others all the same.
        const live = async () =>
          (
            await cluster.run([
              "kubectl",
              "--kubeconfig",
              cluster.kubeconfig,
              "get",
              "-f",
              file,
              "-o",
              "name",
            ])
          ).stdout
            .split("\n")
            .filter(Boolean);
        const [atFirst, asPackaged] = [await live(), await sharedWithK3s()];

        assert.equal((await deploy(folder, ...flags, "--no-wait")).created.length, folders[name]);
        assert.equal((await live()).length, folders[name]);
        // Another time limit, so that the engine is asked, and not only the set's digest.
        const again = await deploy(folder, ...flags, "--no-wait", "--timeout", "299");
        assert.deepEqual(
          [again.fields, changes(again), again.unchanged.length],
          [{}, [], folders[name]],
        );
        await remove(name);
        assert.deepEqual(await live(), atFirst);
        assert.deepEqual(await sharedWithK3s(), asPackaged);
      });
    }

    const quick = ["local-path-provisioner"];
    quick.forEach(lifeOf);
    describeSlow("and the others", () => {
      Object.keys(folders)
        .filter((name) => !quick.includes(name))
        .forEach(lifeOf);

      it("metallb fails in time while its own webhook does not answer", async () => {
        const args = [join(realManifests, "metallb"), "--no-wait", "--timeout", "5"];
        await fails(
          cluster.k3span("deploy-manifests", ...args),
          [/simple_pool_adv_l2.yaml:\d+: \S+ waited 5 s .*failed calling webhook/],
          { seconds: 180 },
        );
        await remove("metallb");
      });
    });
  });

  // A suite, since mocha runs those after the plain tests.
  describe("at the end", () => {
    it("may be a stack's only content, for the cluster of another", async () => {
      const apps = new TestCluster(lab, "apps", { ownBackend: true });
      apps.env = cluster.env;
      await apps.initProject();
      writeFileSync(
        join(apps.dir, "a.json.j2"),
        JSON.stringify(configMap("facts", { a: "{${ cluster.name }$}" })),
      );
      apps.configure({ cluster: "market", manifests: [{ path: "a.json.j2" }] });
      await succeeds(apps.up());
      assert.equal((await cluster.get("configmap", "facts")).data.a, "market");
      await succeeds(apps.pulumi("destroy", "--yes", "--skip-preview", "--remove"));
      assert.equal(await cluster.exists("configmap", "facts"), false);
    });

    it("keep their Namespace when they all leave the file, until it is given up", async () => {
      cluster.configure({ manifests: undefined, helm: undefined, secrets: undefined });
      await fails(cluster.up(), [/Namespace\/shop: would be deleted/]);
      await fails(cluster.pulumi("preview"), [/Namespace\/shop: would be deleted/]);
      await cluster.get("deployment", "front", "-n", "shop");
      cluster.configure({ allowDataLoss: ["Namespace/shop"] });
      await succeeds(cluster.up());
      await eventually(async () => assert.equal(await cluster.exists("namespace", "shop"), false));
    });

    it("leave clean hosts after destroy", async () => {
      await succeeds(cluster.launch("destroy", ["--yes"]));
      await Promise.all(lab.hosts.map((host) => assertClean(lab, host)));
    });
  });
});
