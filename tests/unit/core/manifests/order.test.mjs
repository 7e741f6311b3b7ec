import assert from "node:assert/strict";
import { object, renderFolder, renderSpec } from "../../support/workloads.mjs";

const short = (id) => id.replace(/\.[^/]*/, "");
const needsOf = ({ steps }) =>
  Object.fromEntries(steps.map(({ id, needs }) => [short(id), needs.map(short)]));
const goat = object("farm.example/v1 Goat", "barn/a");
const crd = object("apiextensions.k8s.io/v1 CustomResourceDefinition", "goats", {
  spec: { group: "farm.example", names: { kind: "Goat" } },
});
const remote = { chart: "a", repo: "https://charts.example", version: "1.0.0" };

describe("the order of workloads", () => {
  it("puts Namespaces and CRDs before their users, whatever the files are called", () => {
    const set = renderFolder({
      "a.json": goat,
      "y.json": crd,
      "z.json": object("Namespace", "barn"),
    });
    assert.deepEqual(Object.entries(needsOf(set)), [
      ["CustomResourceDefinition/goats", []],
      ["Namespace/barn", []],
      ["Goat/barn/a", ["Namespace/barn", "CustomResourceDefinition/goats"]],
    ]);
  });

  it("makes what a webhook intercepts wait for its server, and the server's own things not", () => {
    const labels = { app: "vet" };
    const rules = [
      { apiGroups: ["farm.example"], resources: ["goats"] },
      { apiGroups: [""], resources: ["configmaps", "pods"] },
    ];
    const objects = [
      goat,
      crd,
      object("ConfigMap", "vet/own"),
      object("ConfigMap", "other"),
      object("Secret", "unseen"),
      object("apps/v1 Deployment", "app"),
      object("Service", "vet/vet", { spec: { selector: labels } }),
      object("apps/v1 Deployment", "vet/vet", { spec: { template: { metadata: { labels } } } }),
      object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", "vet", {
        webhooks: [{ clientConfig: { service: { namespace: "vet", name: "vet" } }, rules }],
      }),
    ];
    const vet = ["ValidatingWebhookConfiguration/vet", "Service/vet/vet", "Deployment/vet/vet"];
    assert.deepEqual(needsOf(renderFolder({ "all.json": objects.join("\n") })), {
      "CustomResourceDefinition/goats": [],
      "Goat/barn/a": ["CustomResourceDefinition/goats", ...vet],
      "ConfigMap/other": vet,
      "Deployment/app": ["CustomResourceDefinition/goats", ...vet],
      "Secret/unseen": [],
      "ConfigMap/vet/own": [],
      "Service/vet/vet": [],
      "Deployment/vet/vet": ["CustomResourceDefinition/goats"],
      "ValidatingWebhookConfiguration/vet": ["ConfigMap/vet/own"],
    });
  });

  it("orders folders and releases, and lets a release bring a custom resource's kind", () => {
    const set = renderSpec(
      { "goats/a.json": goat, "goats/b.json": object("Namespace", "barn") },
      {
        manifests: [{ path: "goats" }],
        secrets: { key: { namespace: "barn", data: {} } },
        helm: {
          base: { ...remote, namespace: "barn" },
          late: { ...remote, after: ["goats", "base"] },
        },
      },
    );
    const needs = needsOf(set);
    assert.deepEqual(needs["HelmRelease/barn/base"], ["Namespace/barn", "Secret/barn/key"]);
    assert.deepEqual(needs["Goat/barn/a"], ["Namespace/barn", "HelmRelease/barn/base"]);
    assert.deepEqual(needs["HelmRelease/late"], [
      "Namespace/barn",
      "Goat/barn/a",
      "HelmRelease/barn/base",
    ]);
    assert.equal(set.steps.at(-1).name, "late");
  });

  it("refuses an unknown name, a circle and a missing chart", () => {
    const helm = (a, b) => () =>
      renderSpec({}, { helm: { one: { ...remote, ...a }, two: { ...remote, ...b } } });
    assert.throws(
      helm({ after: "tow" }),
      /one: after: no folder or release is named tow. Did you mean "two"/,
    );
    assert.throws(
      helm({ after: "two" }, { after: "one" }),
      /circle: HelmRelease\/one waits for HelmRelease\/two waits for/,
    );
    assert.throws(
      helm({ repo: undefined }),
      /helm.one.chart: there is no chart at .*give repo too/,
    );
  });

  it("sees a change in a local chart", () => {
    const digest = (text) =>
      renderSpec(
        { "c/Chart.yaml": "name: c", "c/templates/a.yaml": text },
        { helm: { c: { chart: "c" } } },
      ).steps[0].chartDigest;
    assert.equal(digest("a"), digest("a"));
    assert.notEqual(digest("a"), digest("b"));
  });
});
