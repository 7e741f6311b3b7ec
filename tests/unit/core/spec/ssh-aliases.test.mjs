import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { resolveAliases } from "../../../../dist/core/spec/ssh-aliases.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { folderWith } from "../../../support/files.mjs";

const { privateKey, publicKey } = keyPairFrom("farm");
const config = `Host barn
  HostName 10.0.0.4
  Port 2222
  IdentityFile ~/.ssh/farm
  ProxyJump ann@198.51.100.1:2200
Host shed
  HostName shed.farm
  ProxyJump gate
Host gate
  HostName gate.example
Host far
  HostName 10.0.0.5
  ProxyJump gate,barn
Host Pi-One other
  HostName 10.0.0.6
  IdentityFile ~/.ssh/farm.pub
Host *
  User pi
`;
const reason = spawnSync("ssh", ["-V"]).error ? " (skipped: needs OpenSSH's ssh)" : "";

(reason ? describe.skip : describe)(`resolveAliases${reason}`, () => {
  const home = process.env.HOME;
  before(
    () =>
      (process.env.HOME = folderWith({
        ".ssh/config": config,
        ".ssh/farm": privateKey,
        ".ssh/farm.pub": publicKey,
      })),
  );
  after(() => (process.env.HOME = home));
  const resolve = (node) => resolveAliases({ nodes: { a: node } });
  const resolved = (node) => resolve(node).spec.nodes.a;

  it("takes an alias's address, login and jump host, under the node's own settings", () => {
    const jump = { host: "198.51.100.1", user: "ann", port: 2200 };
    assert.deepEqual(resolved({ host: "barn", ssh: { port: 22 } }), {
      host: "10.0.0.4",
      ssh: { user: "pi", port: 22, keyPath: `${process.env.HOME}/.ssh/farm`, jump },
    });
    assert.deepEqual(resolved({ host: "shed" }).ssh.jump, { host: "gate.example", user: "pi" });
  });

  it("finds an alias with capitals, and leaves a key that it cannot open to the agent", () => {
    assert.deepEqual(resolved({ host: "pi-one" }), { host: "10.0.0.6", ssh: { user: "pi" } });
  });

  it("takes no key file beside the node's own key", () => {
    assert.equal(resolved({ host: "barn", ssh: { keyEnv: "KEY" } }).ssh.keyPath, undefined);
  });

  it("leaves a plain name as it is, and refuses two jumps", () => {
    assert.deepEqual(resolved({ host: "shed.farm" }), { host: "shed.farm" });
    assert.match(resolve({ host: "far" }).problems[0].message, /one ProxyJump/);
  });
});
