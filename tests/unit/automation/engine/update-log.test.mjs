import assert from "node:assert/strict";
import { previewLines } from "../../../../dist/automation/cli/text.js";
import { engineError } from "../../../../dist/automation/engine/failures.js";
import { NodeLog } from "../../../../dist/automation/engine/node-log.js";
import { UpdateLog } from "../../../../dist/automation/engine/update-log.js";
import { encodeEvent } from "../../../../dist/core/lifecycle/events.js";
import { commandUrn, urnOf } from "../../support/records.mjs";

const commandStep = (op, node, part) => ({
  op,
  urn: commandUrn(node, part),
  type: "command:remote:Command",
});
const command = (...args) => ({ resourcePreEvent: { metadata: commandStep(...args) } });
const machine = (op, node) => ({
  resourcePreEvent: {
    metadata: {
      op,
      urn: urnOf("k3span:index:Machine", `k3s-${node}`),
      type: "k3span:index:Machine",
    },
  },
});
const said = (severity, message, urn) => ({ diagnosticEvent: { urn, severity, message } });
const told = (event) => said("info", `${encodeEvent(event)}\n`);
const plan = (node, action, steps, more) =>
  told({ kind: "plan", plan: { node, action, steps, changes: [], ...more } });
const step = (name, state) => told({ kind: "step", node: "barn", step: name, state });

function follow(events, { dryRun = false, nodeLog = new NodeLog() } = {}) {
  const heard = [];
  const log = new UpdateLog((progress) => heard.push(progress), dryRun, nodeLog);
  for (const event of events) log.onEvent(event);
  return { log, nodeLog, heard };
}

describe("an update's log", () => {
  const release = { from: "v1.33.7+k3s3", to: "v1.34.3+k3s1" };

  it("puts a preview into the user's terms, and reports no progress for it", () => {
    const { nodeLog, heard } = follow(
      [
        machine("create", "new"),
        command("create", "new", "host"),
        plan("new", "install", ["install", "start"]),
        command("create", "new", "service"),
        plan("edited", "reconfigure", ["configure", "restart"], {
          changes: [{ path: "config.debug", after: true }],
        }),
        plan("main", "upgrade", ["install", "drain", "restart"], { release, budgets: ["shop/db"] }),
        told({ kind: "skipped", node: "asleep", reason: "connection refused" }),
        plan("old", "drain", ["drain", "delete-node"]),
        command("delete", "old", "host"),
        machine("delete", "old"),
        command("delete", "pi", "service"),
        command("delete", "pi", "host"),
      ],
      { dryRun: true },
    );
    assert.deepEqual(heard, []);
    assert.deepEqual(previewLines(nodeLog.outcome), [
      "edited would be reconfigured: not drained, restarted",
      "  steps: configure, restart",
      "  config.debug: (none) → true",
      "main would be upgraded: drained, restarted",
      "  steps: install, drain, restart",
      '  k3s: "v1.33.7+k3s3" → "v1.34.3+k3s1"',
      "  the disruption budget shop/db would block the drain",
      "new would get a new machine",
      "new would be created, with k3s installed and started",
      "  steps: install, start",
      "old would be drained and taken out of the cluster",
      "  steps: drain, delete-node",
      "old would have its machine deleted",
      "pi would have k3s and its data deleted from its host",
      "asleep does not answer, and would be passed over (connection refused)",
    ]);
    assert.deepEqual(nodeLog.changes, {
      created: ["new"],
      changed: ["edited", "main"],
      deleted: ["old", "pi"],
    });
  });

  it("counts a change of labels, and not a Command that is updated without a plan", () => {
    const changes = [{ path: "labels.zone", before: "a", after: "b" }];
    const { nodeLog, heard } = follow([
      command("update", "calm", "host"),
      command("update", "calm", "service"),
      plan("barn", "relabel", ["label"], { changes }),
    ]);
    assert.deepEqual(nodeLog.outcome.plan, [
      {
        node: "barn",
        action: "relabel",
        steps: ["label"],
        changes,
        drained: false,
        restarted: false,
      },
    ]);
    assert.deepEqual(nodeLog.changes, { created: [], changed: ["barn"], deleted: [] });
    assert.deepEqual(heard, []);
  });

  it("keeps the later of two plans, and what an earlier attempt did", () => {
    const { nodeLog } = follow([
      plan("barn", "upgrade", ["install"]),
      plan("barn", "upgrade", ["install", "restart"]),
    ]);
    follow([command("delete", "pi", "host")], { nodeLog });
    assert.deepEqual(
      nodeLog.outcome.plan.map(({ node, steps }) => [node, steps]),
      [
        ["barn", ["install", "restart"]],
        ["pi", undefined],
      ],
    );
  });

  it("reports each node's steps, and gives a failure to its node", () => {
    const metadata = commandStep("delete", "barn", "host");
    const { log, heard } = follow([
      { resourcePreEvent: { metadata } },
      said("error", "dial tcp: refused", metadata.urn),
      { resOpFailedEvent: { metadata } },
    ]);
    assert.deepEqual(
      heard,
      ["started", "failed"].map((state) => ({ node: "barn", step: "uninstalling k3s", state })),
    );
    assert.match(log.failures[0], /^node barn: SSH does not answer/);
  });

  it("ends each step that it starts, once, also when the engine dies", () => {
    const { log, heard } = follow([
      step("install, 1 of 4", "started"),
      step("install, 1 of 4", "done"),
      step("drain, 2 of 4", "started"),
    ]);
    log.close("failed");
    log.onEvent(step("drain, 2 of 4", "failed"));
    assert.deepEqual(
      heard.map(({ node, step, state }) => `${node}: ${step}: ${state}`),
      [
        "barn: install, 1 of 4: started",
        "barn: install, 1 of 4: done",
        "barn: drain, 2 of 4: started",
        "barn: drain, 2 of 4: failed",
      ],
    );
  });

  it("gives a hook's error in its own words", () => {
    const own = "node barn: SSH does not answer. Check the address.\n  (connect ECONNREFUSED)";
    const { log } = follow(
      [own, "no room"].map((it) =>
        said("error", `before hook "k3s-start" failed: ${it}\n`, commandUrn("barn", "service")),
      ),
    );
    assert.deepEqual(log.failures, [own, "node barn: no room"]);
  });

  it("never shows an event's line, even one that the engine has garbled", () => {
    const line = encodeEvent({ kind: "skipped", node: "barn", reason: "asleep" });
    const { log, heard } = follow([said("info", line.replace('":"', "[secret]"))]);
    assert.deepEqual(log.failures, []);
    assert.match(heard[0].step, /may be incomplete/);
    assert.equal(
      engineError(new Error(`Diagnostics:\n    ${line}\npanic: out of memory`)).message,
      "Pulumi failed: Diagnostics:\npanic: out of memory",
    );
  });
});
