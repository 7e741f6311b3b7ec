import assert from "node:assert/strict";
import { mock } from "node:test";
import { K3spanError } from "../../../../dist/core/errors.js";
import { RemoteShell } from "../../../../dist/core/host/runner.js";
import { decodeEntries } from "../../../../dist/core/lifecycle/roster-entry.js";
import { previewRoster, updateRoster } from "../../../../dist/core/lifecycle/roster-steps.js";

const results = (key, values) => values.map((value) => `k3span-result ${key}=${value}\n`).join("");
const failure = new K3spanError("update-failed", "node shed: could not be drained");

/** Runs `act` against a server whose roster.sh gives these answers. */
async function played(
  act,
  { wanted, previous = "", listings, objects = {}, steps = [], fails, ...rest },
) {
  const seen = { plans: [], progress: [], runs: [], logins: 0 };
  const server = new RemoteShell({}, "main", {}, { selector: "ours" });
  server.connected = async (_limit, use) => {
    seen.logins++;
    if (!listings) throw new K3spanError("unreachable", "SSH does not answer");
    return use();
  };
  mock.method(RemoteShell.prototype, "run", async (script, action, { data, output } = {}) => {
    if (script === "query") {
      const lists = data.queries.split("\n").map((query) => objects[query.split(" ")[0]] ?? []);
      return results(
        "answer",
        lists.map((items) => btoa(JSON.stringify({ items }))),
      );
    }
    seen.runs.push(action);
    if (action === "retire") {
      // Chunks end anywhere.
      for (const character of results("step", steps)) output.write(character);
      if (fails) throw failure;
    }
    if (action !== "list" && action !== "look") return "";
    return results("node", listings.length > 1 ? listings.shift() : listings[0]);
  });
  seen.error = await act(server, {
    wanted: decodeEntries(wanted),
    previous: decodeEntries(previous),
    unsettled: [],
    passedOver: [],
    etcdMembers: [],
    readyLimit: 5,
    isInspected: () => false,
    warn: assert.fail,
    report: ({ plan, node, step, state }) =>
      plan ? seen.plans.push(plan) : seen.progress.push(`${node}: ${step}: ${state}`),
    ...rest,
  }).catch((error) => error);
  return seen;
}

describe("the roster's steps", () => {
  afterEach(() => mock.restoreAll());
  const whole = (...steps) => steps.flatMap((step) => [`${step}: started`, `${step}: done`]);
  const change = {
    wanted: "barn m@zone=2;",
    previous: "barn m@zone=1;\nshed m@;",
    listings: [["barn|True||m@zone=1;|||", "shed|True||m@;|||"]],
    steps: ["drain shed", "delete-node shed"],
  };
  const allSteps = whole("barn: label, 1 of 1", "shed: drain, 1 of 2", "shed: delete-node, 2 of 2");

  it("are those of the preview, which only looks", async () => {
    const [preview, update] = [
      await played(previewRoster, change),
      await played(updateRoster, change),
    ];
    assert.deepEqual([preview.runs, preview.progress], [["look"], []]);
    assert.deepEqual(update.plans, preview.plans);
    assert.deepEqual(update.progress, allSteps);
  });

  it("are the same when the preview finds no server, and when a removed node's Node is gone", async () => {
    const preview = await played(previewRoster, { ...change, listings: undefined });
    const update = await played(updateRoster, {
      ...change,
      listings: [["barn|True||m@zone=1;|||"]],
      steps: [],
    });
    assert.deepEqual(update.plans, preview.plans);
    assert.deepEqual(update.progress, allSteps);
  });

  it("end as failed where the server fails", async () => {
    const { error, progress } = await played(updateRoster, {
      ...change,
      steps: ["drain shed"],
      fails: true,
    });
    assert.equal(error, failure);
    assert.deepEqual(progress.slice(2), [
      "shed: drain, 1 of 2: started",
      "shed: drain, 1 of 2: failed",
    ]);
  });

  it("name the budgets that would block, in a preview", async () => {
    const metadata = { namespace: "shop", name: "web" };
    const objects = {
      poddisruptionbudgets: [{ metadata, spec: { selector: {} } }],
      pods: [{ metadata, spec: { nodeName: "shed" }, status: { phase: "Running" } }],
    };
    const { plans } = await played(previewRoster, { ...change, objects, isInspected: () => true });
    assert.deepEqual(
      plans.map(({ budgets }) => budgets),
      [undefined, ["shop/web"]],
    );
  });

  for (const act of [previewRoster, updateRoster]) {
    it(`do not begin in ${act.name} if a volume would be lost`, async () => {
      const nodeSelectorTerms = [{ matchExpressions: [{ operator: "In", values: ["shed"] }] }];
      const spec = {
        claimRef: { namespace: "shop", name: "db" },
        nodeAffinity: { required: { nodeSelectorTerms } },
      };
      const objects = { persistentvolumes: [{ metadata: {}, spec, status: { phase: "Bound" } }] };
      const { error, runs } = await played(act, { ...change, objects });
      assert.match(error.message, /would lose data[^]*only copy on node shed/);
      assert.equal(runs.length, 1);
    });
  }

  it("take one login for 500 new nodes, and remove none before those are Ready", async () => {
    const names = Array.from({ length: 500 }, (_, index) => `node-${index}`);
    const { logins, runs } = await played(updateRoster, {
      wanted: names.map((name) => `${name} m@;`).join("\n"),
      listings: [[], names.map((name) => `${name}|True|||||`)],
    });
    assert.deepEqual([logins, runs], [1, ["list", "list", "change", "retire"]]);
  });

  it("say why each new node is not Ready", async () => {
    const conditions = [{ type: "Ready", status: "False", message: "no network" }];
    const { error, runs } = await played(updateRoster, {
      wanted: "barn m@;\nshed m@;",
      listings: [["barn|False|||||"]],
      objects: { nodes: [{ metadata: { name: "barn" }, status: { conditions } }] },
      readyLimit: 0,
    });
    assert.match(
      error.message,
      /^node barn shed: not Ready after 0s.*\n {2}barn: no network\n {2}shed: it has no Node$/,
    );
    assert.ok(!runs.includes("retire"));
  });
});
