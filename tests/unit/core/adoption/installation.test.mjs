import assert from "node:assert/strict";
import { effectiveConfig } from "../../../../dist/core/adoption/installation.js";
import { environmentFile, launchOf } from "../../../../dist/core/adoption/systemd.js";

/** As k3s's installer writes it. */
const unitWith = (...words) =>
  `[Service]\nExecStart=/usr/local/bin/k3s \\\n    server \\\n${words.map((it) => `\t'${it}' \\\n`).join("")}\n`;
const configOf = (words, variables = "", ...files) =>
  effectiveConfig(launchOf(unitWith(...words), [variables]), files);

describe("how systemd starts a k3s", () => {
  it("has the installer's words as they were typed", () => {
    const { words } = launchOf(unitWith("--node-label", "a=b c", "--kubelet-arg=x<5%%"), []);
    assert.deepEqual(words.slice(1), ["server", "--node-label", "a=b c", "--kubelet-arg=x<5%"]);
  });

  it("follows a drop-in, its variables and no comment", () => {
    const dropIn = [
      "[Service]",
      'Environment="ARGS=--debug --disable traefik" NAME=first GONE=1',
      "UnsetEnvironment=GONE",
      "ExecStart=",
      "ExecStart=/opt/bin/k3s agent $ARGS --node-name=${NAME}",
      "# ExecStart=/bin/false",
      "",
    ];
    const launch = launchOf(unitWith("--cluster-init") + dropIn.join("\n"), [
      "NAME='from file'\r\n",
    ]);
    assert.deepEqual(launch, {
      words: ["/opt/bin/k3s", "agent", "--debug", "--disable", "traefik", "--node-name=from file"],
      environment: { ARGS: "--debug --disable traefik", NAME: "from file" },
    });
  });

  it("reads a variable as a shell's export or a hand wrote it", () => {
    const { environment } = launchOf("", [`A='it'"'"'s'\nB=it's "so"\n#C=1\n`]);
    assert.deepEqual(environment, { A: "it's", B: `it's "so"` });
  });

  it("reads back any value that k3span writes", () => {
    const environment = { PLAIN: "a", ODD: `it's "$HOME" \\ \`id\` #1` };
    assert.deepEqual(launchOf("", [environmentFile(environment)]).environment, environment);
  });
});

describe("the settings that a k3s runs with", () => {
  it("take a flag over a file, and a file over a variable", () => {
    const variables = "K3S_NODE_NAME=variable\nK3S_TOKEN=variable\nK3S_DEBUG=true\n";
    assert.deepEqual(configOf(["--node-name", "flag"], variables, "node-name: file\ntoken: file"), {
      "node-name": "flag",
      token: "file",
      debug: true,
    });
  });

  it("add flags and a drop-in's `+` to a file's list, which a plain drop-in replaces", () => {
    const files = ["disable: traefik\ntls-san: [a]", "disable+: [servicelb]\ntls-san: [b]"];
    assert.deepEqual(configOf(["--disable=coredns", "--kubelet-arg", "--v=2"], "", ...files), {
      disable: ["traefik", "servicelb", "coredns"],
      "tls-san": ["b"],
      "kubelet-arg": ["--v=2"],
    });
  });

  it("mean what k3s's YAML makes of a bare mode and of yes", () => {
    assert.deepEqual(configOf([], "", "write-kubeconfig-mode: 0644\nselinux: yes", ""), {
      "write-kubeconfig-mode": "420",
      selinux: true,
    });
  });
});
