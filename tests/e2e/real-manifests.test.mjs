// What kubectl or Helm would apply, applies, and what they would refuse is named beforehand.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { addOns } from "./support/farm.mjs";
import { shell } from "./support/hosts.mjs";
import { start, ways } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import {
  configMap,
  deployment,
  goatCrd,
  inNamespace,
  listOf,
  namespace,
} from "./support/workloads.mjs";

const slowChart = {
  "chart/Chart.yaml": "{ apiVersion: v2, name: slow, version: 1.0.0 }",
  "chart/templates/all.yaml": `apiVersion: v1
kind: ConfigMap
metadata: { name: "{{ .Release.Name }}" }
data: { round: "{{ .Values.round }}", enabled: "{{ if .Values.enabled }}on{{ else }}off{{ end }}" }
{{ if .Values.pause }}
---
apiVersion: batch/v1
kind: Job
metadata: { name: "{{ .Release.Name }}-{{ .Values.round }}", annotations: { helm.sh/hook: "post-install,post-upgrade" } }
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "busybox:1.37", command: [sleep, "5"] }]
{{ end }}`,
};

describeSlow("manifests as people have them", () => {
  let lab, cluster, host;

  const deploy = (name, objects, ...flags) =>
    cluster.k3span(
      "deploy-manifests",
      folderWith({ "all.json": listOf(objects) }),
      "--name",
      name,
      "--json",
      ...flags,
    );
  const changes = async (command) => (await jsonOf(command)).objects;
  const withContainer = (name, fields) => {
    const object = deployment(name);
    Object.assign(object.spec.template.spec.containers[0], fields);
    return object;
  };

  before(async () => {
    lab = await sharedLab();
    [host] = lab.hosts;
    cluster = new TestCluster(lab, "real", { ownBackend: true });
    await cluster.initProject();
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      k3s: { config: { disable: addOns } },
      registries: { mirrors: { "quay.io": null, "*": null } },
      nodes: { main: { role: "master", host: host.address } },
    });
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();
  });

  after(() => lab.resetHost(host.name));

  it("gives k3s mirrors that have no value", async () =>
    assert.match(
      await shell(lab, host, "cat /etc/rancher/k3s/registries.yaml"),
      /"\*": \{\}\s+"quay.io": \{\}/,
    ));

  it("names the file and the line of a slip in a stack file, and exits 2", async () => {
    for (const slip of [
      "  k3span:reach: [a\n b: 1",
      "  a:b: 1\n  a:b: 2",
      "  a:b: 1\n  a:c: *hush",
    ]) {
      const other = new TestCluster(lab, "slip", { ownBackend: false });
      cpSync(join(cluster.dir, "Pulumi.yaml"), join(other.dir, "Pulumi.yaml"));
      writeFileSync(other.stackFile, `config:\n${slip}\n`);
      await fails(
        other.k3span("up", "--yes", "--dir", "."),
        [/Pulumi.slip.yaml is not valid YAML at line 3/],
        { code: 2 },
      );
    }
  });

  it("drops what the server defaulted and the manifest now rules out, and brings it back", async () => {
    const statefulSet = (spec) => ({
      ...deployment("db", { replicas: 0, serviceName: "db", ...spec }),
      kind: "StatefulSet",
    });
    const before = [deployment("web"), statefulSet()];
    const after = [
      deployment("web", { strategy: { type: "Recreate" } }),
      statefulSet({ updateStrategy: { type: "OnDelete" } }),
    ];
    const updated = ["Deployment.apps/web", "StatefulSet.apps/db"];
    await succeeds(deploy("strategy", before));
    const { uid } = (await cluster.get("deployment", "web")).metadata;
    assert.deepEqual((await changes(deploy("strategy", after, "--dry-run"))).changed, updated);
    assert.equal((await cluster.get("deployment", "web")).spec.strategy.type, "RollingUpdate");
    assert.deepEqual((await changes(deploy("strategy", after))).changed, updated);
    const { metadata, spec } = await cluster.get("deployment", "web");
    assert.deepEqual([metadata.uid, spec.strategy], [uid, { type: "Recreate" }]);
    assert.deepEqual((await cluster.get("statefulset", "db")).spec.updateStrategy, {
      type: "OnDelete",
    });
    assert.doesNotMatch(
      await cluster.kubectl("get", "deployment", "web", "-o", "json", "--show-managed-fields"),
      /k3span.transition/,
    );
    assert.deepEqual((await changes(deploy("strategy", after))).changed, []);
    await succeeds(deploy("strategy", before));
    assert.equal((await cluster.get("deployment", "web")).spec.strategy.type, "RollingUpdate");
  });

  it("drops the other of two fields that kubectl once set", async () => {
    const probed = (handler, variable) =>
      withContainer("probed", {
        livenessProbe: { initialDelaySeconds: 999, ...handler },
        env: [{ name: "A", ...variable }],
      });
    const file = join(
      folderWith({ "a.json": JSON.stringify(probed({ httpGet: { port: 80 } }, { value: "a" })) }),
      "a.json",
    );
    await cluster.kubectl("apply", "-f", file);
    const valueFrom = { fieldRef: { apiVersion: "v1", fieldPath: "metadata.name" } };
    await succeeds(deploy("probed", [probed({ tcpSocket: { port: 80 } }, { valueFrom })]));
    const [{ livenessProbe, env }] = (await cluster.get("deployment", "probed")).spec.template.spec
      .containers;
    assert.deepEqual(
      [livenessProbe.httpGet, livenessProbe.tcpSocket, env],
      [undefined, { port: 80 }, [{ name: "A", valueFrom }]],
    );
  });

  it("applies a CRD whose maximum is near 2^63", async () => {
    const text = JSON.stringify(goatCrd).replace(
      '"type":"integer"',
      '"type":"integer","maximum":9223372036854775000',
    );
    const folder = folderWith({ "crd.json": text });
    await succeeds(cluster.k3span("deploy-manifests", folder, "--name", "crd"));
    assert.match(
      JSON.stringify((await cluster.get("crd", "goats.farm.example")).spec),
      /"maximum":9223372036854775000/,
    );
  });

  it("names with its file all that the server would refuse, and applies nothing", async () => {
    const secret = {
      ...configMap("login"),
      kind: "Secret",
      type: "kubernetes.io/dockerconfigjson",
      stringData: { ".dockerconfigjson": "hush" },
    };
    const objects = [
      configMap("sound", {}),
      configMap("Upper", {}),
      namespace("fresh"),
      inNamespace("fresh", deployment("astray", { selector: { matchLabels: { app: "other" } } })),
      withContainer("twice", { env: [{ name: "A" }, { name: "A" }] }),
      inNamespace("nowhere", configMap("lost", {})),
      secret,
    ];
    const { stdout } = await fails(
      deploy("faulty", objects),
      [
        /all.json:1: ConfigMap\/Upper is not valid: metadata.name/,
        /Deployment.apps\/fresh\/astray is not valid: spec.template.metadata.labels/,
        /Deployment.apps\/twice is not valid: .*duplicate entries/,
        /ConfigMap\/nowhere\/lost needs the Namespace nowhere/,
        /Secret\/login is not valid/,
      ],
      { code: 2 },
    );
    assert.doesNotMatch(stdout, /hush/);
    assert.deepEqual(
      [await cluster.exists("configmap", "sound"), await cluster.exists("namespace", "fresh")],
      [false, false],
    );
  });

  it("rolls a workload when a ConfigMap that it names changes, and tells status what is amiss", async () => {
    const objects = (colour, other) => [
      configMap("look", { colour }),
      configMap("other", { other }),
      withContainer("site", { envFrom: [{ configMapRef: { name: "look" } }] }),
    ];
    const update = async (...args) =>
      (await changes(deploy("site", objects(...args), "--restart-on-change"))).changed;
    await update("red", "a");
    assert.deepEqual(await update("red", "b"), ["ConfigMap/other"]);
    assert.deepEqual(await update("blue", "b"), ["ConfigMap/look", "Deployment.apps/site"]);
    await eventually(async () =>
      assert.equal(
        await cluster.kubectl("exec", "deploy/site", "--", "sh", "-c", "echo $colour"),
        "blue\n",
      ),
    );
    await succeeds(cluster.k3span("status"));

    await cluster.kubectl("delete", "configmap", "look");
    await cluster.kubectl("delete", "pod", "-l", "app=site");
    await eventually(() =>
      fails(
        cluster.k3span("status"),
        [
          /ConfigMap\/look of set site is missing/,
          /Deployment.apps\/site of set site is not ready: .*"look" not found/,
        ],
        { code: 3 },
      ),
    );
    await succeeds(cluster.k3span("remove-manifests", "--name", "site", "--yes"));
    await succeeds(cluster.k3span("status"));
  });

  describe("a Helm release", () => {
    const words = (name) => [
      "deploy-manifests",
      "--config",
      "release.json",
      "--name",
      name,
      "--json",
    ];
    const describeRelease = (name, round) =>
      cluster.write(
        "release.json",
        JSON.stringify({ helm: { [name]: { chart: "./chart", values: { round, pause: true } } } }),
      );
    const roundOf = async (name) => (await cluster.get("configmap", name)).data.round;
    const statusOf = async (name) =>
      (await cluster.get("secrets", "-l", `owner=helm,name=${name}`)).items.at(-1).metadata.labels
        .status;

    async function killInHook(name, round) {
      describeRelease(name, round);
      const running = start(cluster, words(name));
      await eventually(async () => assert.ok(await cluster.exists("job", `${name}-${round}`)));
      ways["kill -9 of the engine too"](running.pid);
      await running.ended;
      assert.match(await statusOf(name), /^pending/);
    }

    async function assertFinishes(name, round) {
      describeRelease(name, round);
      await succeeds(cluster.k3span(...words(name)));
      assert.deepEqual([await statusOf(name), await roundOf(name)], ["deployed", `${round}`]);
    }

    before(() => Object.entries(slowChart).forEach(([name, text]) => cluster.write(name, text)));

    it("is finished after a kill, in its installation or an upgrade, or put back", async () => {
      await killInHook("slow", 1);
      await assertFinishes("slow", 1);
      await killInHook("slow", 2);
      await fails(cluster.k3span("status"), [/HelmRelease\/slow of set slow is pending-upgrade/]);
      await assertFinishes("slow", 2);
      await killInHook("slow", 3);
      await assertFinishes("slow", 2);
      cluster.write(
        "release.json",
        readFileSync(join(cluster.dir, "release.json"), "utf8").replace(
          "{",
          '{"manifests":[{"path":"more"}],',
        ),
      );
      cluster.write("more/a.json", JSON.stringify(configMap("more", {})));
      assert.deepEqual((await changes(cluster.k3span(...words("slow")))).changed, []);
    });

    it("is finished when Helm was through and the state never heard of it", async () => {
      await killInHook("late", 1);
      await cluster.kubectl(
        "label",
        "secret",
        "-l",
        "owner=helm,name=late",
        "status=deployed",
        "--overwrite",
      );
      await assertFinishes("late", 1);
    });

    it("is no change in another checkout, and takes a stack file's no as false", async () => {
      cluster.write("values.yaml", "round: 7");
      cluster.write(
        "apps/a.j2",
        JSON.stringify(
          configMap("typed", { text: "{${ values.enabled }$} {${ 1 if values.enabled else 0 }$}" }),
        ),
      );
      const keys = `config:
  k3span:helm: { moved: { chart: ./chart, valuesFiles: values.yaml, values: { enabled: no } } }
  k3span:manifests: [{ path: ./apps, values: { enabled: no } }]
`;
      writeFileSync(
        cluster.stackFile,
        readFileSync(cluster.stackFile, "utf8").replace("config:\n", keys),
      );
      await succeeds(cluster.up());
      assert.deepEqual((await cluster.get("configmap", "moved")).data, {
        round: "7",
        enabled: "off",
      });
      assert.equal((await cluster.get("configmap", "typed")).data.text, "no 0");
      assert.deepEqual(
        readdirSync(join(cluster.dir, "program")).filter((name) => name.startsWith(".k3span")),
        [],
      );
      assert.match(await succeeds(cluster.k3span("export")), /^ +enabled: no$/m);

      const elsewhere = folderWith();
      cpSync(cluster.dir, elsewhere, { recursive: true, verbatimSymlinks: true });
      cluster.dir = elsewhere;
      await succeeds(cluster.up("--expect-no-changes"));
      const { changes: made } = await cluster.json("up", "--yes");
      assert.deepEqual(made.objects.changed, []);
    });
  });
});
