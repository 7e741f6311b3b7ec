import assert from "node:assert/strict";
import {
  mapSecrets,
  specToExport,
} from "../../../../../dist/automation/operations/cluster/export.js";
import { stateOf } from "../../../support/states.mjs";

describe("an exported stack file", () => {
  it("has every secret encrypted, and nothing else", () => {
    const spec = (hidden) => ({
      ssh: { user: "pat", key: hidden, passphrase: hidden, password: hidden, sudoPassword: hidden },
      k3s: {
        token: hidden,
        config: { "etcd-s3-secret-key": hidden, "datastore-endpoint": hidden },
      },
      join: { host: "198.51.100.1", token: hidden, ssh: { hostKey: "ssh-ed25519 AAAA" } },
      nodes: {
        key: { keyName: "team", labels: { key: "x", token: "y" }, taints: ["a:NoSchedule"] },
      },
    });
    assert.deepEqual(
      mapSecrets(spec("s"), (secure) => ({ secure })),
      spec({ secure: "s" }),
    );
  });
});

describe("an export's settings", () => {
  const file = { k3s: { version: "v1.33" } };
  function exported(options) {
    const state = stateOf({ file, ...options });
    return specToExport(state, state.record).k3s;
  }

  it("name what upgrade --to chose, also before that is done", () => {
    assert.equal(exported({}).version, "v1.33");
    assert.equal(exported({ version: { upgradedTo: "v1.34" } }).version, "v1.34");
    const operations = [{ id: "1", kind: "upgrade", release: "v1.35.0+k3s1", to: "v1.35" }];
    assert.equal(exported({ pages: { operations } }).version, "v1.35");
  });

  it("hold an unfinished change of the file", () => {
    const k3s = { version: "v1.35", config: { debug: true } };
    const pages = { file: { k3s, nodes: {} } };
    assert.deepEqual(exported({ pages, version: { upgradedTo: "v1.34" } }), k3s);
  });
});
