import assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import {
  declareIdentity,
  refuseUnsavedMachines,
} from "../../../dist/program/without-checkpoints.js";
import { clusterGraph, graphOf } from "../support/graph.mjs";
import { edge } from "../support/records.mjs";

describe("an update without checkpoints", () => {
  afterEach(() => delete process.env.PULUMI_SKIP_CHECKPOINTS);

  it("is preceded by the very identity that the cluster will register, and nothing else", async () => {
    const k3s = { version: "stable" };
    const alone = await graphOf(() => declareIdentity({ k3s }, undefined));
    const whole = await clusterGraph({ k3s, nodes: { main: edge("master", 1) } });
    const outline = ({ resources }) =>
      resources.map(({ type, name, inputs }) => `${type} ${name} ${JSON.stringify(inputs)}`).sort();
    const isIdentity = (line) => !/Node |Command |Roster |k3s-revision /.test(line);
    assert.deepEqual(outline(alone), outline(whole).filter(isIdentity));
  });

  it("is refused if it reaches a node on a cloud", async () => {
    await pulumi.runtime.setMocks({}, "k3span", "test", false);
    const spec = { nodes: { barn: edge("worker", 1), vm: { role: "master", cloud: "aws" } } };
    refuseUnsavedMachines(spec);
    process.env.PULUMI_SKIP_CHECKPOINTS = "true";
    refuseUnsavedMachines(spec, ["barn"]);
    assert.throws(() => refuseUnsavedMachines(spec), /Node vm is on a cloud/);
  });
});
