import assert from "node:assert/strict";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import ssh2 from "ssh2";
import {
  findableOrphans,
  undoInterruptedInstalls,
  strandedResources,
} from "../../../../dist/automation/engine/interrupted.js";
import { NodeShell } from "../../../../dist/automation/engine/node-shell.js";
import { StackState } from "../../../../dist/automation/engine/state.js";
import { scriptInput } from "../../../../dist/core/host/script.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { commandUrn, secret, urnOf } from "../../support/records.mjs";

const [hostKey, otherKey] = ["host", "other"].map(keyPairFrom);
const awkward = `it's "$(a)" \\ # =\nsecond line`;

describe("direct SSH to a node", () => {
  let server, seen;
  const hostCommand = (more) => ({
    urn: commandUrn("barn", "host"),
    type: "command:remote:Command",
    inputs: {
      connection: secret({
        host: "127.0.0.1",
        port: server.address().port,
        password: "pw",
        hostKey: hostKey.publicKey,
        ...more,
      }),
      stdin: secret(scriptInput("host", { node: "barn", sudo_password: awkward, empty: "" })),
      delete: "uninstall",
    },
  });
  const shell = (more) =>
    NodeShell.of({ env: {} }, new StackState({ resources: [hostCommand(more)] }), "barn");

  beforeEach(async () => {
    seen = { logins: 0, commands: [] };
    server = new ssh2.Server({ hostKeys: [hostKey.privateKey] }, (client) => {
      client.on("error", () => {});
      client.on(
        "authentication",
        (login) => (seen.logins++, login.password === "pw" ? login.accept() : login.reject()),
      );
      client.on("session", (accept) =>
        accept().on("exec", async (start, _, { command }) => {
          const channel = start();
          seen.commands.push(command);
          if (command === "hang") return;
          if (command === "drop") return client.end();
          channel.write(await text(channel.iterator({ destroyOnReturn: false })));
          if (command === "fail") channel.stderr.write("k3span: node barn: it broke.");
          channel.exit(command === "fail" ? 1 : 0);
          channel.end();
        }),
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
  });
  afterEach(() => void server.close());

  it("gives a script the stored data as the same text, the time limit and its own data", async () => {
    const stored = { node: "barn", sudo_password: awkward, empty: "" };
    assert.equal(
      await shell().run("logs", "look", { data: { lines: 3 } }),
      scriptInput("logs", { ...stored, time_limit: 300, lines: 3 }),
    );
  });

  it("sends no login to a host with another key", async () => {
    await assert.rejects(shell({ hostKey: otherKey.publicKey }).exec("x", ""), {
      code: "unreachable",
      message: /node barn: the host's SSH key is not the pinned one/,
    });
    assert.equal(seen.logins, 0);
  });

  it("tells a script's failure from SSH's, and waits only so long", async () => {
    await assert.rejects(shell().exec("fail", ""), {
      code: "update-failed",
      message: "node barn: it broke.",
    });
    await assert.rejects(shell({ password: "wrong" }).exec("x", ""), {
      code: "unreachable",
      message: /refused the login/,
    });
    await assert.rejects(shell().exec("drop", ""), {
      code: "unreachable",
      message: /connection dropped/,
    });
    await assert.rejects(shell().exec("hang", "", { timeLimit: 0.2 }), /no answer in 0.2s/);
  });

  it("undoes an install that a killed engine never recorded, and knows of a machine that may be left", async () => {
    const machine = {
      urn: urnOf("k3span:index:Machine$aws:ec2/instance:Instance", "k3s-vm/instance"),
      type: "aws:ec2/instance:Instance",
      inputs: { tags: { Name: "vm" } },
    };
    const pending_operations = [hostCommand(), machine].map((resource) => ({
      type: "creating",
      resource,
    }));
    const state = new StackState({ pending_operations });
    await undoInterruptedInstalls({ env: {} }, state, ["shed"]);
    await undoInterruptedInstalls(
      { env: {} },
      new StackState({ pending_operations, resources: [hostCommand()] }),
      ["barn"],
    );
    assert.deepEqual(seen.commands, []);
    await undoInterruptedInstalls({ env: {} }, state, ["barn"]);
    assert.deepEqual(seen.commands, ["uninstall"]);
    assert.deepEqual([findableOrphans(state), strandedResources(state)], [[machine], []]);
  });

  it("names a libvirt machine that may be left, until its making has been repeated", () => {
    const resource = {
      urn: urnOf("k3span:index:Machine$command:local:Command", "k3s-vm/domain"),
      type: "command:local:Command",
      inputs: { delete: "undefine" },
    };
    const stranded = (resources) =>
      strandedResources(
        new StackState({ resources, pending_operations: [{ type: "creating", resource }] }),
      );
    assert.deepEqual([stranded([]).length, stranded([resource]).length], [1, 0]);
  });
});
