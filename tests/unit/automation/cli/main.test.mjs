import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { split } from "shlex";
import { helpGroups } from "../../../../dist/automation/cli/help-groups.js";
import { createProgram } from "../../../../dist/automation/cli/main.js";
import { checkout, folderWith } from "../../../support/files.mjs";

function launch(launcher, args = [], { root = checkout, input, node = [], env } = {}) {
  const home = folderWith();
  const script = join(root, "automation", `${launcher}.js`);
  const result = spawnSync(process.execPath, [...node, script, ...args], {
    cwd: home,
    env: { HOME: home, PULUMI_HOME: home, ...env },
    input,
    encoding: "utf8",
  });
  assert.deepEqual(readdirSync(home), []);
  return result;
}

describe("the command line", function () {
  this.timeout(30_000);

  it("says how to build it, when it has not been", () => {
    const root = folderWith();
    for (const file of ["built.js", "addNode.js"])
      cpSync(join(checkout, "automation", file), join(root, "automation", file));
    const { status, stderr } = launch("addNode", [], { root });
    assert.deepEqual([status, /not built yet\. Run "npm ci"/.test(stderr)], [1, true]);
  });

  for (const [launcher, hint] of Object.entries({
    addNode: /To start a cluster/,
    removeNode: /argument 'names'/,
    deployManifests: /folder/,
    destroy: /--cluster/,
    k3span: /Getting started:/,
  })) {
    it(`says what ${launcher}.js needs when it is given nothing`, () => {
      const { status, stderr, stdout } = launch(launcher);
      assert.deepEqual([status, stdout], [2, ""]);
      assert.match(stderr, hint);
    });
  }

  it("answers --version without loading anything slow", () => {
    const list =
      "data:text/javascript,import m from 'node:module'; process.on('exit', () => console.error(Object.keys(m._cache).join()))";
    const { stdout, stderr } = launch("k3span", ["--version"], { node: ["--import", list] });
    assert.equal(stdout.trim(), JSON.parse(readFileSync(join(checkout, "package.json"))).version);
    assert.deepEqual(
      new Set(stderr.match(/(?<=node_modules\/)[^/]+/g)),
      new Set(["commander", "shlex"]),
    );
  });

  it("has an example for each command, in flags that the command takes", () => {
    for (const command of createProgram().commands) {
      let help = "";
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      const [, words = ""] =
        new RegExp(`Example:\\n +k3span ${command.name()}(.*)`).exec(help) ?? assert.fail(help);
      assert.deepEqual(command.parseOptions(split(words)).unknown, [], words);
    }
  });

  it("asks for --yes off a terminal, with a code in JSON", () => {
    const { status, stdout } = launch("removeNode", ["barn", "--cluster", "farm", "--json"]);
    assert.deepEqual([status, JSON.parse(stdout).error.code], [2, "invalid-input"]);
  });

  it("shows every command in a group, in the table's order", () => {
    const program = createProgram();
    const help = program.helpInformation();
    const names = program.commands.map((command) => command.name());
    const placed = Object.values(helpGroups)
      .flat()
      .filter((name) => names.includes(name));
    assert.equal(placed.length, names.length, "Give each command a place in help-groups.ts.");
    assert.deepEqual(help.match(/(?<=^ {2})[a-z][a-z-]+/gm), [...placed, "help"]);
    assert.match(help, /^Getting started:\n {2}init /m);
  });

  it("names the default cluster where it would ask", () => {
    const { status, stderr } = launch("removeNode", ["barn"], { env: { K3SPAN_CLUSTER: "farm" } });
    assert.equal(status, 2);
    assert.match(stderr, /On cluster farm, this would drain barn.*Add --yes, with --cluster farm/);
  });

  for (const words of ["destroy", "up", "remove-node barn", "remove-manifests --name a"]) {
    it(`takes no default cluster for ${words} --yes`, () => {
      const env = { K3SPAN_CLUSTER: "farm" };
      const { status, stderr } = launch("k3span", [...split(words), "--yes"], { env });
      assert.deepEqual([status, /takes no default cluster/.test(stderr)], [2, true]);
    });
  }

  for (const [words, hint] of Object.entries({
    "remove-manifests --name a --master-ip 198.51.100.1 --yes": /has a server at 198.51.100.1/,
    "exec --cluster farm barn uptime": /Put the command after --/,
    "exec --cluster farm barn --": /Put the command after --/,
    "exec --cluster farm -- ls --json": /no cluster named farm/,
    "kubeconfig --cluster farm --role view": /needs both --user/,
    "kubeconfig --cluster farm --namespace shop": /needs both --user/,
    "kubeconfig --cluster farm --user ada": /needs both --user/,
  })) {
    it(`says what is wrong with ${words}`, () => {
      const { status, stdout, stderr } = launch("k3span", split(words));
      assert.deepEqual([status, stdout], [2, ""]);
      assert.match(stderr, hint);
    });
  }

  it("puts flags over the file, and reports all that is wrong with the result", () => {
    const input = JSON.stringify({
      name: "barn",
      role: "boss",
      host: "198.51.100.2",
      ssh: { port: 0 },
    });
    const { status, stderr } = launch(
      "addNode",
      ["-", "--role", "worker", "--label", "a b=c", "--ssh-user", "pi"],
      { input },
    );
    assert.equal(status, 2);
    assert.deepEqual(stderr.match(/(?<=- )nodes\S+(?=:)/g), ["nodes.barn.ssh.port"]);
    assert.match(stderr, /"a b" is not a label key/);
  });
});
