import assert from "node:assert/strict";
import { mock } from "node:test";
import { inspectChange } from "../../../../dist/core/lifecycle/safeguards.js";
import { NodeShells } from "../../../../dist/core/lifecycle/shells.js";
import { machineShape } from "../../../../dist/core/lifecycle/machines.js";
import { K3spanError } from "../../../../dist/core/errors.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { plannedNodes } from "../../../../dist/core/spec/plan.js";
import { RemoteShell } from "../../../../dist/core/host/runner.js";

const release = "v1.34.3+k3s1";
const specWith = (batch, more) =>
  checkSpec(
    {
      clouds: { aws: { region: "eu-west-2", instanceType: "t3.medium" } },
      nodes: {
        main: { role: "master", cloud: "aws" },
        batch: { role: "worker", cloud: "aws", count: 2, ...batch },
      },
      ...more,
    },
    ".",
  );
const nodes = plannedNodes(specWith()).map((node) => [node.name, machineShape(node)]);
const memory = { version: { release }, jumpKeys: {}, nodes: Object.fromEntries(nodes) };

const volume = {
  metadata: { name: "pvc-1" },
  spec: {
    claimRef: { namespace: "shop", name: "rows" },
    nodeAffinity: {
      required: {
        nodeSelectorTerms: [{ matchExpressions: [{ operator: "In", values: ["batch-1"] }] }],
      },
    },
  },
  status: { phase: "Bound" },
};

describe("the safeguards", () => {
  const inspect = (spec, change) =>
    inspectChange(new NodeShells(spec, memory), { release, isPreview: false, ...change });
  const answer = (query) => {
    const items = query === "persistentvolumes" ? [volume] : [];
    return `k3span-result answer=${btoa(JSON.stringify({ items }))}`;
  };
  let run, silence;

  beforeEach(() => {
    mock.method(RemoteShell.prototype, "connected", (_, use) => use());
    silence = mock.method(RemoteShell.prototype, "silence", async () => undefined);
    run = mock.method(RemoteShell.prototype, "run", async (script, _, { data } = {}) =>
      script === "query" ? data.queries.split("\n").map(answer).join("\n") : "",
    );
  });
  afterEach(() => mock.restoreAll());

  for (const [what, batch, change] of [
    ["a smaller count", { count: 1 }],
    ["another region", { region: "eu-west-1" }],
    [
      "replace, even by force",
      {},
      { operation: { kind: "replace", nodes: ["batch-1"] }, force: true },
    ],
  ]) {
    it(`keep a volume from ${what}`, async () => {
      const claim = "PersistentVolumeClaim/shop/rows";
      await assert.rejects(inspect(specWith(batch), change), {
        code: "refused",
        message: new RegExp(`${claim}: has its only copy on node batch-1`),
      });
      const { warnings } = await inspect(specWith(batch, { allowDataLoss: [claim] }), change);
      assert.deepEqual(warnings, [`node batch-1: the data of ${claim} goes with it.`]);
    });
  }

  it("ask no host where every disk stays", async () => {
    await inspect(specWith({ instanceType: "t3.large", count: 3 }));
    assert.equal(run.mock.callCount(), 0);
  });

  const upgrade = { release: "v1.35.3+k3s1" };

  it("stop an upgrade for a silent server, though not its preview", async () => {
    run.mock.mockImplementation(async function () {
      if (this.node === "main") throw new K3spanError("unreachable", "node main: silent");
    });
    await assert.rejects(inspect(specWith(), upgrade), {
      message: /no host was changed\.\nnode main/,
    });
    assert.deepEqual(await inspect(specWith(), { ...upgrade, isPreview: true }), { warnings: [] });
  });

  it("check every host for an upgrade, but for a worker that is away", async () => {
    silence.mock.mockImplementation(async function () {
      return this.node === "batch-0" ? "no route" : undefined;
    });
    await inspect(specWith(), upgrade);
    assert.deepEqual(run.mock.calls.map((call) => call.this.node).sort(), ["batch-1", "main"]);
  });
});
