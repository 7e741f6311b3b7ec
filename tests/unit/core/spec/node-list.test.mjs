import assert from "node:assert/strict";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { applyFile } from "../../../../dist/core/state/ownership.js";
import { folderWith } from "../../../support/files.mjs";
import { problemsOf } from "../../support/problems.mjs";
import { edge, recordOf } from "../../support/records.mjs";

const main = { role: "master", host: "198.51.100.1" };
const k3s = { config: { "cluster-cidr": "10.32.0.0/13" } };
const listing = (text) =>
  checkSpec({ k3s, nodes: { main }, nodesFile: "nodes.yaml" }, folderWith({ "nodes.yaml": text }));
const workers = (count) =>
  Array.from({ length: count }, (_, n) => `w${n}: { role: worker, host: w${n}.example }\n`).join(
    "",
  );

describe("nodesFile", () => {
  it("gives the same spec as its nodes would in the stack's file", () => {
    const barn = { role: "worker", host: "198.51.100.2", labels: { rack: "007" } };
    const inline = checkSpec({ k3s, nodes: { main, barn } }, ".");
    const yaml = "barn:\n  role: worker\n  host: 198.51.100.2\n  labels: { rack: 007 }\n";
    const commented = `// The farm\n{"barn": ${JSON.stringify(barn)}, /* more to come */}`;
    for (const text of [
      yaml,
      commented,
      `\uFEFF${yaml.replaceAll("\n", "\r\n")}`,
      JSON.stringify({ barn }),
    ])
      assert.deepEqual(listing(text), inline);
    assert.deepEqual(listing(Buffer.from(`\uFEFF${yaml}`, "utf16le")), inline);
  });

  it("lets a thousand nodes share settings through an anchor", () => {
    const lines = Array.from({ length: 999 }, (_, n) => `w${n}: { <<: *w, host: w${n}.example }`);
    const { nodes } = listing(["w: &w { role: worker, host: w.example }", ...lines].join("\n"));
    assert.equal(Object.keys(nodes).length, 1001);
    assert.deepEqual(nodes.w998, { role: "worker", cloud: "edge", host: "w998.example" });
  });

  for (const [kind, text, message] of [
    ["an empty file", "", /expected nodes by name.*"\{\}"/],
    ["a list", "- role: worker", /expected nodes by name/],
    ["a Markdown fence", "```yaml\na: {}\n```", /line 1: .*``` line/],
    ["a no-break space", "a:\n  role:\u00a0worker\n  host: b", /line 2: .*no-break space/],
    ["a repeated name", workers(2) + workers(1), /line 3: the key "w0" is there twice/],
    ["a name of the stack's file", "main: {}", /lists main, and so does "nodes"/],
    ["text that reads as an alias", "a: { password: *hunter2 }", /line 1: put text that [^2]*$/],
    ["bad YAML, without quoting it", "a: {}\nb: { password: hunter2", /line 2: (?!.*hunter2)/],
  ]) {
    it(`refuses ${kind}`, () => assert.match(problemsOf(() => listing(text)).nodesFile, message));
  }

  it("fails on a missing file, rather than remove its nodes", () => {
    const problems = problemsOf(() => checkSpec({ nodesFile: "gone.yaml" }, folderWith()));
    assert.match(problems.nodesFile, /gone\.yaml.*no such file/);
  });
});

describe("the limit on nodes", () => {
  it("admits 1,200 and refuses one more", () => {
    assert.equal(Object.keys(listing(workers(1199)).nodes).length, 1200);
    assert.throws(() => listing(workers(1200)), /can have 1200 nodes.*would have 1201/);
  });

  it("leaves it to the whole cluster's check whether a request's nodes get pod ranges", () => {
    const folder = folderWith({ "nodes.yaml": workers(300) });
    const request = { nodesFile: "nodes.yaml" };
    assert.equal(Object.keys(checkSpec(request, folder, { partial: true }).nodes).length, 300);
    assert.throws(() => checkSpec({ ...request, nodes: { main } }, folder), /for 256 nodes/);
  });

  it("counts the members of groups, and added nodes", () => {
    const group = { role: "worker", cloud: "hetzner", count: 600 };
    assert.throws(() => checkSpec({ nodes: { main, a: group, b: group } }, "."), /have 1201/);
    const record = recordOf({ added: { nodes: { barn: edge("worker", 2) } } });
    const config = { k3s, nodes: { main }, nodesFile: "nodes.yaml" };
    const folder = folderWith({ "nodes.yaml": workers(1199) });
    assert.throws(() => applyFile(record, config, folder), /have 1201/);
  });
});
