import assert from "node:assert/strict";
import { healthOf } from "../../../../dist/core/kube/readiness.js";

const stateOf = (kind, status, spec = { replicas: 2 }) =>
  healthOf({
    kind,
    metadata: { generation: 2 },
    spec,
    status: { observedGeneration: 2, ...status },
  }).state;
const condition = (type, more) => ({ conditions: [{ type, status: "True", ...more }] });

describe("healthOf", () => {
  const rolled = { replicas: 2, updatedReplicas: 2, availableReplicas: 2 };

  it("takes a workload for ready only when its present pods are", () => {
    assert.equal(stateOf("Deployment", rolled), "ready");
    assert.equal(stateOf("Deployment", { ...rolled, observedGeneration: 1 }), "starting");
    assert.equal(stateOf("Deployment", { ...rolled, replicas: 3 }), "starting");
    assert.equal(stateOf("Deployment", {}, { replicas: 0 }), "ready");
    assert.equal(stateOf("StatefulSet", { ...rolled, updatedReplicas: 1 }), "starting");
    assert.equal(stateOf("ReplicationController", { availableReplicas: 2 }), "ready");
    const daemons = { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 };
    assert.equal(stateOf("DaemonSet", daemons), "ready");
    assert.equal(stateOf("DaemonSet", { ...daemons, numberAvailable: 0 }), "starting");
  });

  it("tells one that has served from one that never did", () => {
    const down = { ...rolled, availableReplicas: 0 };
    const progress = (reason) => ({ ...down, ...condition("Progressing", { reason }) });
    assert.equal(stateOf("Deployment", progress("NewReplicaSetAvailable")), "degraded");
    assert.equal(stateOf("Deployment", progress("ReplicaSetUpdated")), "starting");
    assert.equal(stateOf("StatefulSet", { ...rolled, availableReplicas: 1 }), "degraded");
  });

  it("waits for a Job to finish", () => {
    assert.deepEqual(
      [{}, condition("Complete"), condition("Failed")].map((status) => stateOf("Job", status)),
      ["starting", "ready", "failed"],
    );
  });
});
