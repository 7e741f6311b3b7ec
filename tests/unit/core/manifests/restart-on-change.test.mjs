import assert from "node:assert/strict";
import { object, renderSpec } from "../../support/workloads.mjs";

const pods = {
  volume: { volumes: [{ name: "v", configMap: { name: "look" } }] },
  projected: {
    volumes: [{ name: "v", projected: { sources: [{ configMap: { name: "look" } }] } }],
  },
  variable: { initContainers: [{ env: [{ valueFrom: { configMapKeyRef: { name: "look" } } }] }] },
  "secret-volume": { volumes: [{ name: "v", secret: { secretName: "login" } }] },
  "secret-variables": { containers: [{ envFrom: [{ secretRef: { name: "login" } }] }] },
  // Only a name that looks alike.
  bystander: { containers: [{ name: "look", args: ["login"] }] },
};

function render({ colour = "red", password = "one", restartOnChange = true }) {
  const workloads = Object.entries(pods).map(([name, spec]) =>
    object("apps/v1 Deployment", name, { spec: { template: { spec } } }),
  );
  const elsewhere = object("apps/v1 Deployment", "other/elsewhere", {
    spec: { template: { spec: pods.volume } },
  });
  const files = {
    "apps/all.json": [...workloads, elsewhere].join("\n"),
    "config/look.json": object("ConfigMap", "look", { data: { colour } }),
  };
  const manifests = [{ path: "apps", restartOnChange }, { path: "config" }];
  return renderSpec(files, { manifests, secrets: { login: { data: { password } } } }).steps.filter(
    (it) => it.object.spec,
  );
}

function rolledBy(change) {
  const before = render({ restartOnChange: change.restartOnChange });
  const differs = ({ object }, index) =>
    JSON.stringify(object) !== JSON.stringify(before[index].object);
  return render(change)
    .filter(differs)
    .map(({ object }) => object.metadata.name)
    .sort();
}

describe("restartOnChange", () => {
  it("rolls the workloads that name a changed ConfigMap or Secret of the stack, and no others", () => {
    assert.deepEqual(rolledBy({}), []);
    assert.deepEqual(rolledBy({ colour: "blue" }), ["projected", "variable", "volume"]);
    assert.deepEqual(rolledBy({ password: "two" }), ["secret-variables", "secret-volume"]);
    assert.deepEqual(rolledBy({ colour: "blue", restartOnChange: false }), []);
  });

  it("keeps a Secret's digest secret", () => {
    const withSecrets = render({}).filter(({ secretFields }) => secretFields.length > 0);
    assert.deepEqual(withSecrets.map(({ object }) => object.metadata.name).sort(), [
      "secret-variables",
      "secret-volume",
    ]);
  });
});
