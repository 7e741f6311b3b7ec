import assert from "node:assert/strict";
import { planLines } from "../../../../dist/automation/cli/text.js";
import { UpdateLog } from "../../../../dist/automation/engine/update-log.js";
import { commandUrn, urnOf } from "../../support/records.mjs";

const command = (op, node, part) => ({
  op,
  urn: commandUrn(node, part),
  type: "command:remote:Command",
});
const machine = (op, node) => ({
  op,
  urn: urnOf("k3span:index:Machine", `k3s-${node}`),
  type: "k3span:index:Machine",
});

describe("an update's log", () => {
  it("puts a preview into the user's terms, and reports no progress for it", () => {
    const log = new UpdateLog(assert.fail, true);
    for (const metadata of [
      ...[
        machine("create", "new"),
        command("create", "new", "host"),
        command("create", "new", "service"),
      ],
      ...[command("same", "calm", "service"), command("update", "edited", "service")],
      ...[
        command("delete", "old", "service"),
        command("delete", "old", "host"),
        machine("delete", "old"),
      ],
      ...[command("delete", "pi", "host"), command("delete", "pi", "service")],
    ])
      log.onEvent({ resourcePreEvent: { metadata } });
    assert.deepEqual(planLines(log.plan), [
      "edited would be reconfigured, and k3s restarted if its config or release differs",
      "new would get a new machine",
      "new would be created, with k3s installed and started",
      "old would be drained and taken out of the cluster",
      "old would have its machine deleted",
      "pi would be drained and taken out of the cluster",
      "pi would have k3s and its data deleted from its host",
    ]);
  });

  it("reports each node's steps, and gives a failure to its node", () => {
    const heard = [];
    const log = new UpdateLog((progress) => heard.push(progress), false);
    const metadata = command("create", "barn", "host");
    log.onEvent({ resourcePreEvent: { metadata } });
    log.onEvent({
      diagnosticEvent: { urn: metadata.urn, severity: "error", message: "dial tcp: refused" },
    });
    log.onEvent({ resOpFailedEvent: { metadata } });
    assert.deepEqual(
      heard,
      ["started", "failed"].map((state) => ({ node: "barn", step: "installing k3s", state })),
    );
    assert.match(log.failures[0], /^node barn: SSH does not answer/);
  });
});
