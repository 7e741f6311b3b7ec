import assert from "node:assert/strict";
import { mapSecrets } from "../../../../../dist/automation/operations/cluster/export.js";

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
