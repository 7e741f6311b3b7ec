import assert from "node:assert/strict";
import { settingsOfServers } from "../../../../dist/core/lifecycle/foreign-settings.js";

const server = (kubeletVersion, flags) => ({
  metadata: {
    annotations: { "k3s.io/node-args": JSON.stringify(["server", ...flags.split(" ")]) },
  },
  status: { nodeInfo: { kubeletVersion } },
});

describe("the settings of a server that k3span did not build", () => {
  it("are k3s's own network where it has no flag for another", () => {
    const flags =
      "--token ******** --node-name theirs --disable traefik --disable servicelb --secrets-encryption";
    assert.deepEqual(settingsOfServers([server("v1.34.3+k3s1", flags)]), {
      reach: "private",
      k3s: {
        version: "v1.34.3+k3s1",
        config: {
          "flannel-backend": "vxlan",
          "flannel-external-ip": false,
          disable: ["traefik", "servicelb"],
          "secrets-encryption": true,
        },
      },
    });
  });

  it("have the oldest server's release, and public addresses where flannel uses them", () => {
    const flags = "--flannel-external-ip --flannel-backend wireguard-native";
    const found = settingsOfServers([server("v1.34.3+k3s1", flags), server("v1.33.7+k3s3", flags)]);
    assert.deepEqual([found.reach, found.k3s.version], ["public", "v1.33.7+k3s3"]);
  });
});
