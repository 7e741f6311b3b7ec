// These fail when a new version of Pulumi's SDK moves what components/sdk-internals.ts relies on.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { remote } from "@pulumi/command";
import { valueIfKnown } from "../../../dist/components/known-values.js";
import {
  ignoringChangesLater,
  isConfigSecret,
  omitCreationStacks,
  unknownText,
} from "../../../dist/components/sdk-internals.js";
import { checkout } from "../../support/files.mjs";

/** Previews one Command, and gives it with the request that registered it. */
async function previewCommand(inputs, opts) {
  const newResource = ({ name, inputs: state }) => ({ id: name, state });
  await pulumi.runtime.setMocks({ newResource, call: () => ({}) }, "k3span", "test", true);
  const monitor = pulumi.runtime.getMonitor();
  const register = monitor.registerResource.bind(monitor);
  let request;
  monitor.registerResource = (it, callback) => register((request = it), callback);
  const command = new remote.Command(
    "probe",
    { connection: { host: "192.0.2.1" }, ...inputs },
    opts,
  );
  await pulumi.runtime.waitForRPCs();
  return { command, request };
}

describe("what the components use of the SDK's internals", () => {
  it("sends unknownText to the engine as an unknown value", async () => {
    const { request } = await previewCommand({ create: unknownText });
    assert.equal(request.getObject().toJavaScript().create, pulumi.runtime.unknownValue);
  });

  it("calls back for an Output that a preview does not know", async () => {
    const { command } = await previewCommand({ create: "true" });
    assert.equal(await valueIfKnown(command.stdout), undefined);
    assert.equal(await valueIfKnown(command.create), "true");
  });

  it("ignores the paths that a list has once the dependencies have resolved", async () => {
    const paths = [];
    const dependsOn = sleep(50).then(() => (paths.push("stdin"), []));
    const { request } = await previewCommand({}, { dependsOn, ...ignoringChangesLater(paths) });
    assert.deepEqual(request.getIgnorechangesList(), ["stdin"]);
  });

  it("fails at once where a rejection has very many paths to its dependents", () => {
    const script = `
      const pulumi = require("@pulumi/pulumi");
      const { stopDebugger } = require("./dist/components/sdk-internals.js");
      require("@pulumi/pulumi/runtime/closure/v8Hooks").isInitializedAsync().then(stopDebugger).then(() => {
        process.on("unhandledRejection", ({ message }) => (console.log(message), process.exit()));
        const later = pulumi.output(require("node:timers/promises").setTimeout(50));
        let last = later.apply(async () => { await later.promise(); throw new Error("failed"); });
        for (let depth = 0; depth < 20; depth++) last = pulumi.all([last.apply(String), last.apply(String)]);
      });`;
    const options = { cwd: checkout, encoding: "utf8", timeout: 15_000, killSignal: "SIGKILL" };
    assert.equal(execFileSync(process.execPath, ["-e", script], options), "failed\n");
  });

  it("tells which keys of the config are secrets", () => {
    const before = pulumi.runtime.allConfig();
    pulumi.runtime.setAllConfig({ "k3span:ssh": "a", "k3span:nodes": "b" }, ["k3span:ssh"]);
    const found = ["k3span:ssh", "k3span:nodes"].map(isConfigSecret);
    pulumi.runtime.setAllConfig(before, []);
    assert.deepEqual(found, [true, false]);
  });

  it("keeps the stack of a resource's creation from the engine, and leaves other errors theirs", async () => {
    const framesSent = async () =>
      (await previewCommand({})).request.getStacktrace()?.getFramesList().length ?? 0;
    assert.ok((await framesSent()) > 0);
    const { prepareStackTrace } = Error;
    try {
      omitCreationStacks();
      assert.equal(await framesSent(), 0);
      assert.match(new Error("real").stack, /^Error: real\n {4}at .*sdk-internals\.test\.mjs/);
    } finally {
      Error.prepareStackTrace = prepareStackTrace;
    }
  });
});
