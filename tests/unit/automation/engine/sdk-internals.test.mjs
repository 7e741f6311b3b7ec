// These fail when a new version of Pulumi's SDK moves what automation/engine/sdk-internals.ts relies on.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import automation from "@pulumi/pulumi/automation/index.js";
import {
  skipStackSelection,
  skipUpdateSummary,
  withRunWrapped,
  workspaceOf,
} from "../../../../dist/automation/engine/sdk-internals.js";

const { LocalWorkspace, PulumiCommand, RemoteStack, Stack } = automation;

describe("what the wrapper uses of the SDK's internals", () => {
  let root, cli;
  const started = () => readFileSync(join(root, "started"), "utf8").match(/.+/g);

  beforeEach(async () => {
    root = mkdtempSync(join(tmpdir(), "k3span-sdk-"));
    mkdirSync(join(root, "bin"));
    const script = `#!/bin/sh\n[ "$1" = version ] && echo v3.248.0 || echo "$1" >>'${root}/started'\n`;
    writeFileSync(join(root, "bin/pulumi"), script, { mode: 0o755 });
    cli = await PulumiCommand.get({ root });
  });
  afterEach(() => rmSync(root, { recursive: true }));

  async function stackOn(pulumiCommand) {
    const workspace = await LocalWorkspace.create({ workDir: root, pulumiCommand });
    skipStackSelection(workspace);
    const stack = await Stack.select("farm", workspace);
    skipUpdateSummary(stack);
    return stack;
  }

  it("starts one process for an update, and one for a destroy", async () => {
    const stack = await stackOn(cli);
    await stack.up();
    await stack.destroy();
    assert.deepEqual(started(), ["up", "destroy"]);
  });

  it("starts the CLI through the wrapper, with its arguments, folder and environment", async () => {
    const seen = [];
    const stack = await stackOn(
      withRunWrapped(cli, (run) => (args, cwd, env) => {
        seen.push([args[0], args[args.indexOf("--stack") + 1], cwd, env.MARK]);
        return run(args, cwd, env);
      }),
    );
    stack.workspace.envVars = { MARK: "set" };
    await stack.up();
    assert.deepEqual(seen, [["up", "farm", root, "set"]]);
    assert.deepEqual(started(), ["up"]);
  });

  it("finds a remote stack's workspace", async () => {
    const stack = await stackOn(cli);
    assert.equal(workspaceOf(RemoteStack.create(stack)), stack.workspace);
  });
});
