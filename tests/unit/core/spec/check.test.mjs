import assert from "node:assert/strict";
import ssh2 from "ssh2";
import { serverWarnings } from "../../../../dist/core/spec/rules.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { configWarnings } from "../../../../dist/core/spec/config-rules.js";
import { plannedNodes } from "../../../../dist/core/spec/plan.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { folderWith } from "../../../support/files.mjs";
import { problemsOf } from "../../support/problems.mjs";

const main = { role: "master", host: "198.51.100.1" };
const problems = (spec, baseDir = ".") => problemsOf(() => checkSpec(spec, baseDir));
const withNode = (node) => ({ nodes: { main, barn: { role: "worker", host: "barn", ...node } } });

describe("checkSpec", () => {
  it("takes maxUnavailable as a number or as a percentage", () => {
    const spec = (maxUnavailable) => ({ nodes: { main }, maxUnavailable });
    const parsed = [2, "3", "1%", " 25% ", "100%"].map((it) => checkSpec(spec(it), "."));
    assert.deepEqual(
      parsed.map((it) => it.maxUnavailable),
      [2, 3, "1%", "25%", "100%"],
    );
    for (const bad of ["0%", "101%", "2.5%", "%", "half"])
      assert.match(problems(spec(bad)).maxUnavailable, /a percentage from 1% to 100%/);
  });

  it("reports every problem together, each with its path", () => {
    const found = problems({
      node: {},
      ssh: { keypath: "id", port: "many" },
      nodes: { main, again: main, Barn: { role: "worker", host: "b" }, shed: { role: "wroker" } },
    });
    assert.deepEqual(found, {
      node: 'unknown key. Did you mean "nodes"?',
      "ssh.keypath": 'unknown key. Did you mean "keyPath"?',
      "ssh.port": "expected a whole number from 1 to 65535",
      "nodes.Barn":
        '"Barn" is not a node name: use up to 63 lower-case letters, digits, hyphens and dots',
      "nodes.shed.role": '"wroker" is not one of master, ha, worker',
      "nodes.shed.host": "is required, unless the node names a cloud",
      "nodes.again.role": "main is the master already; further servers take the role ha",
      "nodes.again.host": "198.51.100.1 is node main already; a host runs one node",
    });
  });

  it("takes values as people type them, and parses its own result to itself", () => {
    const typed = {
      k3s: { version: "1.34.3+K3s1" },
      adminCidrs: ["203.0.113.7", "10.1.2.3/16"],
      nodes: {
        main: {
          role: " Master",
          host: "Pi1.Local",
          ha: "True",
          ssh: { port: "2222" },
          labels: { rack: 7 },
        },
      },
    };
    const clean = {
      k3s: { version: "v1.34.3+k3s1" },
      adminCidrs: ["203.0.113.7/32", "10.1.0.0/16"],
      nodes: {
        main: {
          role: "master",
          cloud: "edge",
          host: "pi1.local",
          ha: true,
          ssh: { port: 2222 },
          labels: { rack: "7" },
        },
      },
    };
    assert.deepEqual(checkSpec(typed, "."), clean);
    assert.deepEqual(checkSpec(clean, "."), clean);
  });

  for (const [node, path, message] of [
    [{ host: "pi@barn:22" }, "host", /a user and a port go under ssh/],
    [{ host: "198.51.100" }, "host", /not an IP address or a host name/],
    [{ cloud: "azure" }, "cloud", /expected one of edge/],
    [{ count: 2 }, "count", /unknown key/],
    [{ labels: { site: "the barn" } }, "labels.site", /not a label value/],
    [{ taints: ["edge=true"] }, "taints.0", /key=value:NoSchedule/],
    [{ ssh: { hostKey: "SHA256:abc" } }, "ssh.hostKey", /not a fingerprint/],
    [{ ssh: { password: 1234 } }, "ssh.password", /put it in quotes/],
    [{ config: { disable: ["traefik"] } }, "config.disable", /only servers take this key/],
    [{ config: { "node-name": "x" } }, "config.node-name", /its key under nodes/],
    [
      { role: "ha", config: { "cluster-dns": "10.43.0.9" } },
      "config.cluster-dns",
      /same on every server/,
    ],
  ]) {
    it(`refuses ${JSON.stringify(node)}`, () => {
      const found = problems(withNode(node));
      assert.deepEqual(Object.keys(found), [`nodes.barn.${path}`]);
      assert.match(found[`nodes.barn.${path}`], message);
    });
  }

  it("refuses input that is no spec at all, or has no master", () => {
    assert.deepEqual(problems({ nodes: [main] }), { nodes: "expected keys with values" });
    assert.deepEqual(problems({ nodes: { main: null } }), {
      "nodes.main": "has no value",
    });
    assert.match(problems({}).nodes, /no node has the role master/);
  });

  it("allows one address with two SSH ports, as behind NAT", () => {
    assert.ok(checkSpec(withNode({ host: main.host, ssh: { port: 2202 } }), ".").nodes.barn);
  });

  it("refuses more nodes than cluster-cidr holds", () => {
    const workers = (count) =>
      Array.from({ length: count }, (_, n) => [`w${n}`, { role: "worker", host: `w${n}` }]);
    const spec = (count, config) => ({
      k3s: { config },
      nodes: { main, ...Object.fromEntries(workers(count)) },
    });
    checkSpec(spec(255), ".");
    assert.match(
      problems(spec(256))["k3s.config.cluster-cidr"],
      /for 256 nodes, and there are 257/,
    );
    checkSpec(spec(500, { "cluster-cidr": "10.44.0.0/14" }), ".");
    checkSpec(spec(500, { "kube-controller-manager-arg": ["node-cidr-mask-size=25"] }), ".");
    assert.match(
      problems(spec(4, { "cluster-cidr": "10.42.0.0/16,fd00::/62" }))["k3s.config.cluster-cidr"],
      /for 4 nodes/,
    );
  });

  it("reads key files from the base folder, and never repeats a secret", () => {
    const { privateKey, publicKey } = keyPairFrom("a");
    const folder = folderWith({
      "my key": privateKey.replaceAll("\n", "\r\n"),
      "key.pub": publicKey,
    });
    assert.deepEqual(checkSpec({ ssh: { keyPath: "my key" }, nodes: { main } }, folder).ssh, {
      key: privateKey,
    });

    const withSsh = (ssh) => problems({ ssh, nodes: { main } }, folder)["ssh.keyPath"];
    assert.match(withSsh({ keyPath: "key.pub" }), /a .pub file is the public half/);
    assert.match(withSsh({ keyPath: "absent" }), /no such file/);
    assert.equal(withSsh({ keyPath: privateKey }), "holds a key, not a path; use ssh.key");
    assert.doesNotMatch(
      problems({ k3s: { token: "K10s3cret" }, nodes: { main } })["k3s.token"],
      /s3cret/,
    );
  });

  it("puts a node's SSH settings over the shared ones, but not a passphrase over its own key", () => {
    const locked = { passphrase: "p", cipher: "aes256-ctr", rounds: 1, bits: 256 };
    const shared = ssh2.utils.generateKeyPairSync("ecdsa", locked).private;
    const own = keyPairFrom("own").privateKey;
    const spec = checkSpec(
      { ssh: { user: "pi", key: shared, passphrase: "p" }, ...withNode({ ssh: { key: own } }) },
      ".",
    );
    assert.deepEqual(
      plannedNodes(spec).map(({ ssh }) => ssh),
      [
        { user: "pi", port: 22, key: shared, passphrase: "p" },
        { user: "pi", port: 22, key: own },
      ],
    );
  });

  it("warns of a k3s key that it does not know", () => {
    const spec = checkSpec(
      { k3s: { config: { disabel: ["traefik"], "etcd-s3": true } }, nodes: { main } },
      ".",
    );
    assert.match(
      configWarnings(spec).join("|"),
      /^k3s.config.disabel is not a k3s key[^|]*Did you mean "disable"\?$/,
    );
  });
});

describe("serverWarnings", () => {
  it("tells of an even number of servers, unless others are not k3span's", () => {
    const nodes = { main: { role: "master" }, peer: { role: "ha" } };
    assert.match(serverWarnings({ nodes }).join(), /^2 servers survive no more failures than 1/);
    assert.deepEqual(serverWarnings({ join: {}, nodes: { barn: { role: "worker" } } }), []);
  });
});
