import assert from "node:assert/strict";
import { blockingBudgets, budgetsBlocking } from "../../../../dist/core/lifecycle/budgets.js";

const budget = (spec = {}, status = {}, namespace = "shop") => ({
  metadata: { namespace, name: "web" },
  spec: { selector: { matchLabels: { app: "web" } }, ...spec },
  status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, ...status },
});
const pod = (metadata = {}, status = {}, nodeName = "w1") => ({
  metadata: { namespace: "shop", labels: { app: "web" }, ...metadata },
  spec: { nodeName },
  status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }], ...status },
});
const where = (key, operator, values) =>
  budget({ selector: { matchExpressions: [{ key, operator, values }] } });
const ownedBy = (kind) => pod({ ownerReferences: [{ kind, controller: true }] });
const unready = pod({}, { conditions: [] });

describe("the budgets that block a drain", () => {
  for (const [name, blocks, theBudget, thePod] of [
    ["a spent budget", true, budget(), ownedBy("ReplicaSet")],
    ["a budget with room", false, budget({}, { disruptionsAllowed: 1 }), pod()],
    ["a budget without a status yet", true, { ...budget(), status: undefined }, pod()],
    ["another namespace", false, budget({}, {}, "other"), pod()],
    ["another node", false, budget(), pod({}, {}, "w2")],
    ["other labels", false, budget(), pod({ labels: { app: "db" } })],
    ["an empty selector", true, budget({ selector: {} }), pod({ labels: undefined })],
    ["no selector", false, budget({ selector: undefined }), pod()],
    ["In, met", true, where("app", "In", ["db", "web"]), pod()],
    ["In, not met", false, where("app", "In", ["db"]), pod()],
    ["NotIn, without the label", true, where("tier", "NotIn", ["web"]), pod()],
    ["NotIn, not met", false, where("app", "NotIn", ["web"]), pod()],
    ["Exists, met", true, where("app", "Exists"), pod()],
    ["Exists, not met", false, where("constructor", "Exists"), pod()],
    ["DoesNotExist, met", true, where("tier", "DoesNotExist"), pod()],
    ["DoesNotExist, not met", false, where("app", "DoesNotExist"), pod()],
    ["a DaemonSet's pod", false, budget(), ownedBy("DaemonSet")],
    ["a mirror pod", false, budget(), pod({ annotations: { "kubernetes.io/config.mirror": "" } })],
    ["a finished pod", false, budget(), pod({}, { phase: "Succeeded" })],
    ["a pending pod", false, budget(), pod({}, { phase: "Pending" })],
    ["a pod that is ending", false, budget(), pod({ deletionTimestamp: "2026-01-01T00:00:00Z" })],
    ["an unready pod of a healthy budget", false, budget(), unready],
    ["an unready pod of an unhealthy budget", true, budget({}, { currentHealthy: 0 }), unready],
    [
      "an unready pod under AlwaysAllow",
      false,
      budget({ unhealthyPodEvictionPolicy: "AlwaysAllow" }, { currentHealthy: 0 }),
      unready,
    ],
  ]) {
    it(`${name} ${blocks ? "blocks" : "does not block"}`, () => {
      const found = budgetsBlocking({ budgets: [theBudget], pods: [thePod] }, "w1");
      assert.deepEqual(found, blocks ? ["shop/web"] : []);
    });
  }

  it("lists once for all nodes, and pods only where a budget is spent", async () => {
    const asked = [];
    const budgets = [budget(), budget({}, { disruptionsAllowed: 1 }, "other")];
    const server = {
      data: {},
      async run(_script, _action, { data: { queries } }) {
        asked.push(queries);
        const items = queries.startsWith("pods ") ? [pod()] : budgets;
        return `k3span-result answer=${btoa(JSON.stringify({ items }))}\n`;
      },
    };
    const found = await Promise.all(["w1", "w2"].map((node) => blockingBudgets(server, node)));
    assert.deepEqual(found, [["shop/web"], []]);
    assert.deepEqual(asked, ["poddisruptionbudgets -A", "pods -n shop"]);
  });
});
