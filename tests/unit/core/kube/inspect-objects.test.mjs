import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { withInstalledVersions } from "../../../../dist/core/kube/helm-records.js";
import { writeInventory } from "../../../../dist/core/kube/inventory.js";
import { inspectObjects } from "../../../../dist/core/kube/inspect-objects.js";
import { folderWith } from "../../../support/files.mjs";
import { fakeApi } from "../../support/fake-api.mjs";
import { object, renderFolder, renderSpec } from "../../support/workloads.mjs";

const look = (api, set, more) => inspectObjects(api, set, { owner: "us", isDryRun: true, ...more });
const appliedBy = (...sets) => sets.map((it) => ({ manager: `k3span-${it}`, operation: "Apply" }));
const madeBy = (maker, ...others) => ({
  metadata: {
    annotations: { "k3span.io/made-by": maker },
    managedFields: appliedBy(maker, ...others),
  },
});
const folderOf = (...objects) => renderFolder({ "a.json": objects.join("\n") });
const other = object("ConfigMap", "other");
const idsIn = ({ message }) => [...message.matchAll(/^ {2}- (\S+):/gm)].map(([, id]) => id).sort();
const refusedIds = (work) => work.then(() => [], idsIn);

describe("kinds that k3s brings late", () => {
  const middleware = object("traefik.io/v1alpha1 Middleware", "a");
  const server = (...args) =>
    object("Node", "main", {
      metadata: { annotations: { "k3s.io/node-args": JSON.stringify(args) } },
    });

  it("are let through before they have come", async () => {
    const chartConfig = object("helm.cattle.io/v1 HelmChartConfig", "kube-system/traefik");
    await look(fakeApi([server("server")]), folderOf(middleware, chartConfig));
  });

  it("are refused when Traefik is disabled, by the servers or by the same update", async () => {
    const without = () => fakeApi([server("server", "--disable", "servicelb,traefik")]);
    await assert.rejects(look(without(), folderOf(middleware)), /no kind Middleware/);
    await look(without(), folderOf(middleware), { disabledAddons: [] });
    const disabling = look(fakeApi([]), folderOf(middleware), { disabledAddons: ["traefik"] });
    await assert.rejects(disabling, /no kind Middleware/);
  });
});

describe("objects that k3s packages", () => {
  function packaged(addon, text, more = {}) {
    const cut = (_, value) => (typeof value === "string" ? value.slice(0, 64) : value);
    const applied = gzipSync(JSON.stringify(JSON.parse(text), cut)).toString("base64");
    const annotations = {
      "objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon",
      "objectset.rio.cattle.io/owner-name": addon,
      "objectset.rio.cattle.io/applied": applied.replace(/=+$/, ""),
    };
    const own = JSON.parse(text);
    return { ...own, ...more, metadata: { ...own.metadata, annotations, ...more.metadata } };
  }
  const long = "x".repeat(80);
  const corefile = (Corefile, more) =>
    object("ConfigMap", "kube-system/coredns", { data: { Corefile, ...more } });
  const dns = (spec) => object("apps/v1 Deployment", "kube-system/coredns", { spec });
  const withContainers = (...containers) => ({ template: { spec: { containers } } });
  const stock = withContainers({ name: "coredns", image: "a" });
  const cluster = () =>
    fakeApi([
      packaged("coredns", corefile(long)),
      packaged("coredns", dns(stock), { spec: { ...stock, replicas: 1 } }),
    ]);

  it("may be repeated and added to", async () => {
    const sidecar = withContainers({ name: "log", image: "b" }, { name: "coredns", image: "a" });
    const set = folderOf(corefile(long, { more: "1" }), dns({ replicas: 2, ...sidecar }));
    assert.deepEqual((await look(cluster(), set)).warnings, []);
  });

  it("may not be changed, even past what k3s has noted of a text", async () => {
    const set = folderOf(
      corefile(`${long}y`),
      dns(withContainers({ name: "coredns", image: "b" })),
    );
    await assert.rejects(
      look(cluster(), set),
      /back data.Corefile .*coredns-custom[^]*back spec.template.spec.containers.0.image /,
    );
    await look(cluster(), set, { disabledAddons: ["coredns"] });
  });

  it("are waited for in a new cluster, so that its first up is refused too", async () => {
    const api = fakeApi([]);
    setTimeout(() => api.apply(packaged("coredns", corefile("stock"))), 300);
    const first = look(api, folderOf(corefile("ours")), { isDryRun: false });
    await assert.rejects(first, /puts back data.Corefile/);
  });

  it("get a warning for a change that the set made earlier, in every later update too", async () => {
    const metadata = { managedFields: appliedBy("us") };
    const api = fakeApi([packaged("coredns", corefile("stock"), { metadata })]);
    for (let round = 0; round < 2; round++) {
      const { warnings, inventory } = await look(api, folderOf(corefile("ours")));
      assert.match(warnings.join(), /puts back data.Corefile/);
      await writeInventory(api, "us", inventory.next);
    }
  });

  it("get a warning for a name that a rival of the add-on needs too", async () => {
    const role = (rules) =>
      object("rbac.authorization.k8s.io/v1 ClusterRole", "system:aggregated-metrics-reader", {
        rules,
      });
    const api = fakeApi([packaged("aggregated-metrics-reader", role([{ verbs: ["get"] }]))]);
    const { warnings } = await look(api, folderOf(role([])));
    assert.match(warnings.join(), /puts back rules .*list metrics-server under disable/);
  });
});

describe("a file that held objects", () => {
  const held = object("ConfigMap", "held");
  async function changing(before, after, keys) {
    const api = fakeApi([object("ConfigMap", "held", madeBy("us"))]);
    const { inventory } = await look(api, renderFolder({ "z.json": other, ...before }));
    await writeInventory(api, "us", inventory.next);
    return look(api, renderFolder({ "z.json": other, ...after }, keys));
  }
  const definitions = "{ define: [{ name: a, path: .a.yaml }], apply: [{ name: a }] }";

  for (const [what, before, after] of [
    ["is emptied", { "a.yaml": held }, { "a.yaml": "" }],
    ["is commented out", { "a.yaml": held }, { "a.yaml": `# ${held}` }],
    ["holds something else", { "a.yaml": held }, { "a.yaml": "404: Not Found" }],
    ["has a damaged part", { "a.yaml": `${held}\n${other}` }, { "a.yaml": `a: b\n---\n${other}` }],
    ["is an emptied template", { "a.yaml.j2": held }, { "a.yaml.j2": "" }],
    [
      "is an emptied body",
      { "a.tmpl.yaml": definitions, ".a.yaml": held },
      { "a.tmpl.yaml": definitions, ".a.yaml": "" },
    ],
    ["is hidden by a chart", { "sub/a.yaml": held }, { "sub/a.yaml": held, "sub/Chart.yaml": "" }],
  ]) {
    it(`is an error if it ${what}`, () =>
      assert.rejects(changing(before, after), /, so ConfigMap\/held would be deleted/));
  }

  it("is an error behind a link that leads nowhere", async () => {
    const path = folderWith({ "z.json": other });
    symlinkSync("/not/mounted", join(path, "sub"));
    await assert.rejects(
      changing({ "sub/a.yaml": held }, {}, { path }),
      /sub: is a link to nothing/,
    );
  });

  it("may be deleted, excluded, switched off or moved, beside files that never held any", async () => {
    const values = { "values.yaml": "a: 1" };
    await changing({ "a.yaml": held, ...values }, values);
    await changing({ "a.yaml": held }, { "a.yaml": "" }, { exclude: "a.yaml" });
    await changing({ "a.yaml.j2": held }, { "a.yaml.j2": `{% if false %}${held}{% endif %}` });
    await changing({ "a.yaml": held }, { "a.yaml": "", "b.yaml": held });
  });

  it("may be any that is empty, for a set with no inventory", () => {
    const api = fakeApi([object("ConfigMap", "held", madeBy("us"))]);
    const set = renderFolder({ "a.yaml": "", "z.json": other });
    return assert.rejects(look(api, set), /a.yaml: holds no Kubernetes object/);
  });

  it("is an error after a comment that JSON does not have, with no cluster to ask", () => {
    for (const text of [held, "apiVersion: v1\nkind: Secret"])
      assert.throws(
        () => renderFolder({ "a.json": `// ours\n${text}`, "z.json": other }),
        /a.json:/,
      );
  });
});

describe("a Namespace that leaves", () => {
  const namespace = object("Namespace", "shop", madeBy("us"));
  const ownedBy = (name) => ({
    metadata: {
      ownerReferences: [{ apiVersion: "v1", kind: "ConfigMap", name, uid: `uid-${name}` }],
    },
  });
  const pruning = (live, ...listed) =>
    refusedIds(
      look(fakeApi(live), { ...folderOf(other, ...listed), allowDataLoss: ["Namespace/shop"] }),
    );

  it("takes along what is the set's, what came of that, and what Kubernetes made", async () => {
    const live = [
      object("apps/v1 StatefulSet", "shop/db", madeBy("us")),
      object("PersistentVolumeClaim", "shop/data-db-0"),
      object("Pod", "shop/db-0", ownedBy("db")),
      object("ServiceAccount", "shop/default"),
      object("ConfigMap", "shop/kube-root-ca.crt"),
      object("Secret", "elsewhere/a"),
    ];
    assert.deepEqual(await pruning([namespace, ...live]), []);
  });

  it("needs consent for what is another's, shared, or still listed", async () => {
    const live = [
      object("PersistentVolumeClaim", "shop/of-set", madeBy("them")),
      object("Secret", "shop/by-hand"),
      object("Secret", "shop/of-outsider", ownedBy("outsider")),
      object("ConfigMap", "shop/shared", madeBy("us", "them")),
      object("ConfigMap", "shop/listed", madeBy("us")),
    ];
    assert.deepEqual(await pruning([namespace, ...live], object("ConfigMap", "shop/listed")), [
      "ConfigMap/shop/listed",
      "ConfigMap/shop/shared",
      "PersistentVolumeClaim/shop/of-set",
      "Secret/shop/by-hand",
      "Secret/shop/of-outsider",
    ]);
  });

  it("needs none when another set holds it too", async () => {
    const api = fakeApi([
      object("Namespace", "shop", madeBy("us", "them")),
      object("Secret", "shop/a"),
    ]);
    const [{ id, heir }] = (await look(api, folderOf(other))).removed;
    assert.deepEqual([id, heir], ["Namespace/shop", "them"]);
  });
});

describe("a Helm release", () => {
  const keep = { metadata: { annotations: { "helm.sh/resource-policy": "keep" } } };
  const claim = (more) => object("PersistentVolumeClaim", "default/data", more);
  const login = (password) => object("Secret", "default/login", { stringData: { password } });
  function installed(...objects) {
    const record = {
      namespace: "default",
      info: { status: "deployed" },
      chart: { metadata: { name: "db", version: "1" } },
      manifest: objects.join("\n---\n"),
    };
    return object("Secret", "default/sh.helm.release.v1.db.v1", {
      metadata: { labels: { owner: "helm", name: "db", status: "deployed", version: "1" } },
      data: { release: btoa(gzipSync(JSON.stringify(record)).toString("base64")) },
    });
  }
  const setWith = (version) =>
    renderSpec({}, { helm: { db: { chart: "oci://charts.example/db", version } } });
  const rendering = (...objects) => ({
    renderChart: async () => objects.map((it) => JSON.parse(it)),
  });

  it("needs consent to drop a claim in an upgrade, unless Helm keeps it", async () => {
    const upgrade = (live) =>
      refusedIds(look(fakeApi([installed(claim()), live]), setWith("2"), rendering()));
    assert.deepEqual(await upgrade(claim()), ["PersistentVolumeClaim/data"]);
    assert.deepEqual(await upgrade(claim(keep)), []);
  });

  it("needs consent to be uninstalled, where Helm heeds only the keep of its own manifest", async () => {
    const uninstall = (stored) =>
      refusedIds(
        look(fakeApi([installed(stored), claim(keep)]), folderOf(other), {
          lastReleases: ["HelmRelease/db"],
        }),
      );
    assert.deepEqual(await uninstall(claim()), ["PersistentVolumeClaim/data"]);
    assert.deepEqual(await uninstall(claim(keep)), []);
  });

  it("is remembered without lastReleases", async () => {
    const api = fakeApi([installed(claim()), claim()]);
    await writeInventory(api, "us", (await look(api, setWith("1"))).inventory.next);
    assert.deepEqual(await refusedIds(look(api, folderOf(other))), ["PersistentVolumeClaim/data"]);
  });

  it("shows no value of a Secret among its changes", async () => {
    const { upgrades } = await look(
      fakeApi([installed(login("old"))]),
      setWith("2"),
      rendering(login("new")),
    );
    assert.deepEqual(upgrades.get("HelmRelease/db").changes.fields, {
      "Secret/login": [{ path: "stringData.password", before: "[secret]", after: "[secret]" }],
    });
  });

  it("has all its data protected when its chart does not render", async () => {
    const renderChart = () => Promise.reject(new Error("no such chart"));
    const { upgrades, warnings } = await look(
      fakeApi([installed(claim()), claim()]),
      setWith("2"),
      { renderChart },
    );
    assert.equal(upgrades.get("HelmRelease/db").staying[0].metadata.name, "data");
    assert.match(warnings.join(), /cannot be shown.*no such chart/);
  });

  it("stays at its installed version when none is given, and is then not rendered", async () => {
    const api = fakeApi([installed()]);
    const set = await withInstalledVersions(api, setWith(undefined));
    assert.equal(set.steps[0].version, "1");
    assert.equal((await look(api, set, rendering())).upgrades.size, 0);
  });
});
