// Whatever a user types is refused by its key, or arrives unchanged.
import assert from "node:assert/strict";
import fc from "fast-check";
import { parse } from "yaml";
import { seedFiles } from "../../dist/core/clouds/libvirt/seed.js";
import { serviceData } from "../../dist/core/host/node-data.js";
import { checkSpec } from "../../dist/core/spec/check.js";
import { defaults, plannedNodes } from "../../dist/core/spec/plan.js";
import { anyText, throughShell } from "../support/any-text.mjs";
import { useEnvironment } from "./support/clouds.mjs";

/** The spec and its one node, or undefined if it is refused at `path`. */
function checked(node, cluster, path) {
  try {
    const spec = checkSpec({ ...cluster, nodes: { main: { role: "master", ...node } } }, "/");
    return { spec, node: plannedNodes(spec)[0] };
  } catch (error) {
    assert.match(error.message, new RegExp(`^The config is not valid:\\n  - \\S*${path}`));
    return undefined;
  }
}

const holds = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 9, numRuns });

describe("any text", function () {
  this.timeout(60_000);
  useEnvironment({
    AWS_ACCESS_KEY_ID: "id",
    AWS_SECRET_ACCESS_KEY: "key",
    HCLOUD_TOKEN: "token",
    OS_AUTH_URL: "https://keystone.example/v3",
    OS_USERNAME: "user",
    OS_PASSWORD: "password",
  });

  it("arrives in config.yaml, registries.yaml and sudo", () =>
    holds(100, anyText, (text) => {
      const registries = { configs: { [text]: { auth: { password: text } } } };
      const config = { "kubelet-arg": [text], "resolv-conf": text };
      const given = {
        host: "192.0.2.1",
        config,
        ssh: { sudoPassword: text.replaceAll("\n", "n") },
      };
      const found = checked(given, { registries }, "(registries|sudoPassword)");
      if (!found) return assert.match(text, /\0/);
      const { node, spec } = found;
      const data = throughShell({
        ...serviceData({
          ...node,
          registries: spec.registries,
          token: "t",
          timeouts: defaults.timeouts,
        }),
        sudo_password: node.ssh.sudoPassword,
      });
      assert.equal(data.sudo_password, given.ssh.sudoPassword);
      assert.deepEqual(parse(data.config, { version: "1.1" }), config);
      assert.deepEqual(parse(data.registries, { version: "1.1" }), registries);
      // k3s's YAML reader refuses these, or takes them for line breaks.
      assert.doesNotMatch(data.config + data.registries, /[\u007f-\u009f\u2028\u2029\ufeff\uffff]/);
    }));

  it("arrives in libvirt's cloud-init", () =>
    holds(40, anyText, (text) => {
      const cloudInit = `#!/bin/sh\n${text}`;
      const found = checked({ cloud: "libvirt", cloudInit }, {}, "cloudInit");
      if (!found) return assert.match(text, /\0/);
      const { userData } = seedFiles({ domain: "d", hostname: "h", publicKey: "k", ...found.node });
      assert.deepEqual(throughShell({ userData }), { userData: cloudInit });
    }));

  const hetznerWord = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;
  const clouds = {
    aws: [
      { region: "eu-west-2", instanceType: "t3.medium" },
      (key, value) => key.length <= 128 && value.length <= 256 && !/^aws:/i.test(key),
    ],
    hetzner: [
      { location: "nbg1", serverType: "cx23" },
      (key, value) => hetznerWord.test(key) && hetznerWord.test(value),
    ],
    openstack: [
      { flavor: "m1.large" },
      (key, value) => /^[\w:. -]{1,255}$/.test(key) && value.length <= 255,
    ],
  };
  for (const [cloud, [settings, takes]] of Object.entries(clouds)) {
    it(`arrives in ${cloud}'s tags and cloud-init, unless the cloud forbids it`, () => {
      const tagText = fc.oneof(anyText, fc.constantFrom("team", "a.b", "aws:x", "x".repeat(257)));
      holds(300, tagText, tagText, (key, value) => {
        const cloudInit = `#cloud-config\n${value}`;
        const found = checked(
          { cloud, ...settings, cloudInit },
          { tags: { [key]: value } },
          "tags",
        );
        assert.equal(found !== undefined, takes(key, value) && !key.includes("\0"));
        if (found)
          assert.deepEqual(
            [found.node.tags[key], found.node.settings.cloudInit],
            [value, cloudInit],
          );
      });
    });
  }
});
