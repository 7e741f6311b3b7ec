// Runs components against Pulumi's mocks, and gives the resources that they register.
import { readFileSync } from "node:fs";
import { mock } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { split } from "shlex";
import { Cluster } from "../../../dist/components/index.js";
import { internal } from "../../../dist/components/internal.js";
import { K3spanError } from "../../../dist/core/errors.js";
import { RemoteShell } from "../../../dist/core/host/runner.js";

export const hostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGxhYg";
export const release = "v1.34.3+k3s1";

const certificate = readFileSync(new URL("admin.crt", import.meta.url), "base64");
export const kubeconfig = JSON.stringify({
  clusters: [
    { cluster: { server: "https://127.0.0.1:6443", "certificate-authority-data": "Y2E=" } },
  ],
  users: [{ user: { "client-certificate-data": certificate, "client-key-data": "a2V5" } }],
});

/** The data that a Command's stdin assigns before its script. */
export function scriptData(stdin) {
  const words = split(stdin.slice(0, stdin.lastIndexOf("\n")));
  return Object.fromEntries(words.map((word) => /^(\w+)=([^]*)$/.exec(word).slice(1)));
}

const plain = (value) =>
  JSON.parse(JSON.stringify(value), (_, it) => (pulumi.runtime.isRpcSecret(it) ? it.value : it));

function secretPaths(value, path = []) {
  if (pulumi.runtime.isRpcSecret(value)) return [path.join(".")];
  const entries = value instanceof Object ? Object.entries(value) : [];
  return entries.flatMap(([key, item]) => secretPaths(item, [...path, key]));
}

function builtInOutputs({ type, name, inputs }) {
  if (type === "random:index/randomId:RandomId") return { hex: `1d${name.length}` };
  if (type === "random:index/randomPassword:RandomPassword") return { result: `${name}-password` };
  if (type === "pulumi:index:Stash") return { output: inputs.input || hostKey };
  if (type !== "command:remote:Command") return {};
  // As with the engine, what has unknown inputs has no outputs in a preview.
  if (JSON.stringify(inputs).includes("__pulumiUnknown")) return {};
  const { private_address: given } = scriptData(inputs.stdin);
  const address = given || inputs.connection.host.replace(/^\d+\.\d+\.\d+/, "10.0.0");
  const results = { address, kubeconfig: btoa(kubeconfig), ca_hash: "cafe" };
  return {
    stdout: Object.entries(results)
      .map(([key, value]) => `k3span-result ${key}=${value}`)
      .join("\n"),
  };
}

/**
 * Previews `program`, so that nothing is contacted, with every output known all the same.
 * @param mocks `outputs({ type, name, inputs })` adds to a resource's outputs, `id` among them;
 *   `call({ token, inputs })` answers a lookup; `silence(shell)` gives the reason why a host does not answer.
 */
export async function graphOf(program, { outputs = () => ({}), call = () => ({}), silence } = {}) {
  const resources = [];
  const newResource = ({ type, name, inputs: given }) => {
    const resource = { type, name, inputs: plain(given) };
    const { id = `${name}-id`, ...state } = { ...builtInOutputs(resource), ...outputs(resource) };
    return { id, state: { ...given, ...state } };
  };
  await pulumi.runtime.setMocks({ newResource, call }, "k3span", "test", true);

  const monitor = pulumi.runtime.getMonitor();
  // The mocks know of no hooks, and run none.
  monitor.registerResourceHook = (_request, callback) => callback(null, {});
  const register = monitor.registerResource.bind(monitor);
  monitor.registerResource = (request, callback) => {
    const raw = request.getObject().toJavaScript();
    const nameOf = (urn) => urn.split("::").pop();
    resources.push({
      type: request.getType(),
      name: request.getName(),
      inputs: plain(raw),
      secretInputs: Object.keys(raw).filter((key) => pulumi.runtime.isRpcSecret(raw[key])),
      secretPaths: secretPaths(raw),
      secretOutputs: request.getAdditionalsecretoutputsList(),
      parent: nameOf(request.getParent()),
      dependsOn: request.getDependenciesList().map(nameOf),
      ignoreChanges: request.getIgnorechangesList(),
      deleteBeforeReplace: request.getDeletebeforereplace(),
      replacementTrigger: request.getReplacementTrigger()?.toJavaScript(),
      deletedWith: nameOf(request.getDeletedwith()),
      retainOnDelete: request.getRetainondelete(),
      protect: request.getProtect(),
    });
    return register(request, callback);
  };

  // A preview asks a running cluster what would be lost, and these hosts do not exist.
  const offline = mock.method(RemoteShell.prototype, "connected", async () => {
    throw new K3spanError("unreachable", "no host answers in a unit test");
  });
  const probe = mock.method(RemoteShell.prototype, "silence", async function () {
    return silence?.(this);
  });
  const results = await pulumi.runtime.runInPulumiStack(async () => program());
  await pulumi.runtime.waitForRPCs();
  offline.mock.restore();
  probe.mock.restore();
  const command = (name) =>
    resources.find((it) => it.type === "command:remote:Command" && it.name === name);
  const data = (name) => scriptData(command(name).inputs.stdin);
  return {
    resources,
    results,
    ofType: (type) => resources.filter((it) => it.type === type),
    command,
    data,
    /** A node's config.yaml. */
    config: (node) => parse(data(`k3s-${node}/service`).config),
  };
}

/** The graph of a Cluster named k3s; `outputs` has the cluster's own, resolved. */
export async function clusterGraph(given, mocks) {
  const { onlyWorkers, unsettledNodes, withoutWorkloads, update, ...spec } = given;
  spec[internal] = { onlyWorkers, unsettledNodes, withoutWorkloads, update };
  let outputs;
  const graph = await graphOf(() => {
    const cluster = new Cluster("k3s", { ...spec, k3s: { version: release, ...spec.k3s } });
    const { masterIp, apiEndpoint, k3sVersion, nodes, kubeconfig, k3sToken, memory } = cluster;
    const all = pulumi.output({
      masterIp,
      apiEndpoint,
      k3sVersion,
      nodes,
      kubeconfig,
      k3sToken,
      memory,
    });
    return { done: all.apply((values) => Boolean((outputs = values))) };
  }, mocks);
  return { ...graph, outputs };
}
