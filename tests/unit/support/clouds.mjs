// What the tests of each cloud's rules and resource graph have in common.
import assert from "node:assert/strict";
import { mock } from "node:test";
import fc from "fast-check";
import { cloudWarnings } from "../../../dist/core/spec/cloud-rules.js";
import { checkSpec } from "../../../dist/core/spec/check.js";
import { anyText } from "../../support/any-text.mjs";
import { clusterGraph } from "./graph.mjs";
import { problemsOf } from "./problems.mjs";

/** Sets variables for the tests of the enclosing `describe`. */
export function useEnvironment(variables) {
  const before = { ...process.env };
  beforeEach(() => Object.assign(process.env, variables));
  afterEach(() => {
    for (const name of Object.keys(variables)) {
      if (name in before) process.env[name] = before[name];
      else delete process.env[name];
    }
  });
}

/** A spec with the master `main` on `cloud`. Each entry of `nodes` is a worker there unless it says otherwise. */
function specOn(cloud, defaults, { nodes = {}, settings, ...rest }) {
  const all = { ...nodes, main: { role: "master", ...nodes.main } };
  return {
    ...rest,
    clouds: { [cloud]: { ...defaults, ...settings } },
    nodes: Object.fromEntries(
      Object.entries(all).map(([name, node]) => [name, { role: "worker", cloud, ...node }]),
    ),
  };
}

export function rulesOf(cloud, defaults) {
  const check = (spec = {}) => checkSpec(specOn(cloud, defaults, spec), "/");
  return {
    check,
    problems: (spec) => problemsOf(() => check(spec)),
    warnings: (spec) => cloudWarnings(check(spec)).join("\n"),
  };
}

const kindOf = (token) => token.split(":").pop();

/**
 * Gives a function from a spec to its graph.
 * @param fake `outputs` and `lookups` hold a function for each kind of resource or lookup.
 */
export function graphsOf(cloud, defaults, fake) {
  return async (spec = {}, overrides = {}) => {
    const lookups = { ...fake.lookups, ...overrides };
    const calls = [];
    // Without an engine, Pulumi prints each cluster's warnings here.
    const quiet = mock.method(console, "warn", () => {});
    const graph = await clusterGraph(specOn(cloud, defaults, spec), {
      outputs: (resource) => fake.outputs[kindOf(resource.type)]?.(resource) ?? {},
      call: async ({ token, inputs }) => {
        calls.push({ kind: kindOf(token), inputs });
        return lookups[kindOf(token)](inputs);
      },
    }).finally(() => quiet.mock.restore());
    const all = (kind) => graph.resources.filter(({ type }) => kindOf(type) === kind);
    const named = (ending) => {
      const found = graph.resources.filter(({ name }) => name.endsWith(ending));
      assert.equal(found.length, 1, `resources named *${ending}`);
      return found[0];
    };
    const asked = (kind) => calls.filter((it) => it.kind === kind).map((it) => it.inputs);
    const warnings = quiet.mock.calls.flatMap((call) => call.arguments).join("\n");
    return { ...graph, all, named, asked, warnings, login: (node) => loginOf(graph, node) };
  };
}

function loginOf(graph, node) {
  const { user, host } = graph.command(`k3s-${node}/service`).inputs.connection;
  return `${user}@${host}`;
}

/** The last part of an address, which differs for each node of these tests. */
export function hostNumber(resourceName) {
  const [, node, index] = /^k3s-([a-z]+)(?:-(\d+))?\//.exec(resourceName) ?? [];
  return ({ main: 10, peer: 20 }[node] ?? (node ? 30 : 9)) + Number(index ?? 0);
}

/** Whether `dependent` waits for `other`, directly or not. */
export function waitsFor(graph, dependent, other) {
  const seen = new Set(dependent.dependsOn);
  for (const name of seen) {
    for (const it of graph.resources.filter((resource) => resource.name === name)) {
      it.dependsOn.forEach((next) => seen.add(next));
    }
  }
  return seen.has(other.name);
}

/** The tests that every cloud's graph must pass. `inbound` lists a graph's rules in one form. */
export function itKeepsTheContractOfASite(
  graphFor,
  { machine, tags, inbound, usersPart = (it) => it },
) {
  const nodes = { peer: { role: "ha", count: 2 }, batch: { count: 2 } };
  const sharedOf = ({ resources }) =>
    resources
      .filter(({ parent }) => /^k3s-(aws|openstack|hetzner)-/.test(parent))
      .map((it) => ({ ...it, dependsOn: it.dependsOn.toSorted() }))
      .sort((a, b) => a.name.localeCompare(b.name));

  it("opens SSH and the API to the world by default, and never etcd, the kubelet or VXLAN", async () => {
    const rules = inbound(await graphFor({ nodes, apiLoadBalancer: true }));
    const isOpen = ([protocol, port]) =>
      rules.some(
        (rule) =>
          [protocol, "all"].includes(rule.protocol) &&
          (rule.from ?? 0) <= port &&
          port <= (rule.to ?? 65535) &&
          rule.ranges.some((range) => range.endsWith("/0")),
      );
    const ports = [22, 6443, 2379, 2380, 10250].map((port) => ["tcp", port]);
    assert.deepEqual([...ports, ["udp", 8472], ["udp", 51820]].filter(isOpen), [
      ["tcp", 22],
      ["tcp", 6443],
      ["udp", 51820],
    ]);
  });

  it("shares the same resources whichever workers are registered, and none waits for a machine", async () => {
    const spec = { nodes, apiLoadBalancer: true };
    const whole = sharedOf(await graphFor(spec));
    assert.ok(whole.length > 5);
    assert.deepEqual(sharedOf(await graphFor({ ...spec, onlyWorkers: ["batch-1"] })), whole);
    const waits = whole.flatMap(({ dependsOn }) => dependsOn);
    assert.deepEqual(
      waits.filter((name) => /^k3s-(main|peer|batch)/.test(name)),
      [],
    );
  });

  it("opens the port that it logs in at, and not that of the user's own machines", async () => {
    const graph = await graphFor({ ssh: { port: 2222 } });
    const opened = inbound(graph).map(({ from }) => from);
    assert.equal(graph.command("k3s-main/service").inputs.connection.port, 22);
    assert.deepEqual([opened.includes(22), opened.includes(2222)], [true, false]);
  });

  it("hands its provider any cloud-init and any tag that it takes, as they are", async function () {
    this.timeout(30_000);
    const texts = fc.sample(anyText, { seed: 9, numRuns: 40 });
    const fits = (text) => tags !== "labels" || /^[a-z\d]+$/i.test(text);
    const given = Object.fromEntries(texts.filter(fits).map((text, index) => [`t${index}`, text]));
    const cloudInit = `#cloud-config\n${texts.join("\n")}`;
    const graph = await graphFor({ tags: given, settings: { cloudInit } });
    const { inputs, secretPaths } = graph.named(`main/${machine}`);
    assert.equal(usersPart(inputs.userData), cloudInit);
    assert.ok(secretPaths.includes("userData"));
    assert.notDeepEqual(given, {});
    assert.deepEqual({ ...inputs[tags], ...given }, inputs[tags]);
  });

  it("deletes a machine before its successor is made", async () => {
    assert.equal((await graphFor()).named(`main/${machine}`).deleteBeforeReplace, true);
  });
}
