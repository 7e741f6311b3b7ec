import assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import { Workloads } from "../../../../dist/components/index.js";
import { folderWith } from "../../../support/files.mjs";
import { graphOf } from "../../support/graph.mjs";

const folder = folderWith({
  "a.yaml": `
{ apiVersion: apps/v1, kind: Deployment, metadata: { name: web, namespace: shop }, spec: { secretName: login } }
---
{ apiVersion: v1, kind: Service, metadata: { name: web, namespace: shop } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: login, namespace: shop }, stringData: { a: b } }
---
{ apiVersion: v1, kind: Namespace, metadata: { name: shop } }
---
{ apiVersion: v1, kind: Namespace, metadata: { name: kube-system } }`,
});

/** As in the first preview of a cluster, whose kubeconfig is not known yet. */
async function objectsOf(manifests, more) {
  const graph = await graphOf(() => {
    const kubeconfig = pulumi.output(pulumi.unknown);
    return {
      objects: new Workloads("apps", { kubeconfig, clusterId: "1d", manifests, ...more }).objects,
    };
  });
  const find = (id) => graph.resources.find(({ name }) => name === `apps:${id}`);
  return { graph, find, annotations: (id) => find(id).inputs.metadata.annotations };
}

describe("Workloads", () => {
  it("names objects by identity, orders them, and keeps a Secret's data secret", async () => {
    const { graph, find } = await objectsOf([{ path: folder }]);
    const web = find("Deployment.apps/shop/web");
    assert.equal(web.type, "kubernetes:apps/v1:Deployment");
    assert.deepEqual(web.dependsOn.sort(), ["apps:Namespace/shop", "apps:Secret/shop/login"]);
    assert.equal(find("Secret/shop/login").type, "kubernetes:core/v1:Secret");
    assert.deepEqual(find("Secret/shop/login").secretInputs, ["stringData"]);
    assert.equal(graph.ofType("pulumi:providers:kubernetes")[0].inputs.clusterIdentifier, "1d");
  });

  it("never deletes what Kubernetes brings", async () => {
    const { find, annotations } = await objectsOf([{ path: folder }]);
    assert.equal(find("Namespace/kube-system").retainOnDelete, true);
    assert.equal(annotations("Namespace/kube-system")["k3span.io/made-by"], undefined);
    assert.equal(find("Namespace/shop").retainOnDelete, false);
    assert.equal(annotations("Namespace/shop")["k3span.io/made-by"], "apps");
  });

  it("keeps an Output's secret in whichever object or release it lands", async () => {
    const password = pulumi.secret("s3cret");
    const path = folderWith({
      "a.yaml.j2":
        "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { a: x{${ values.password }$} } }",
    });
    const { find } = await objectsOf([{ path, values: { password } }], {
      secrets: { login: { data: { password } } },
      helm: { db: { chart: "oci://charts.example/db", version: "1", values: { password } } },
    });
    assert.equal(find("ConfigMap/a").inputs.data.a, "xs3cret");
    assert.equal(find("Secret/login").inputs.data.password, btoa("s3cret"));
    assert.equal(find("HelmRelease/db").inputs.values.password, "s3cret");
    assert.deepEqual(
      ["ConfigMap/a", "Secret/login", "HelmRelease/db"].map((id) => find(id).secretPaths),
      [["data.a"], ["data"], ["values.password"]],
    );
  });
});
