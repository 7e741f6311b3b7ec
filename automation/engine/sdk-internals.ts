// All that the wrapper uses of the Automation API beyond its public types. The SDK's version is
// pinned, and this file's test fails when one of these moves.
import type * as automation from "@pulumi/pulumi/automation";

/** How the SDK starts Pulumi's CLI. */
export type RunCli = (
  args: string[],
  cwd: string,
  env: Readonly<Record<string, string>>,
) => Promise<{ stdout: string; stderr: string }>;

/** The same CLI, which the SDK now starts by what `wrap` makes of its own way. */
export function withRunWrapped(
  cli: automation.PulumiCommand,
  wrap: (run: RunCli) => RunCli,
): automation.PulumiCommand {
  const run = (cli as unknown as { run: RunCli }).run.bind(cli);
  return Object.create(cli, { run: { value: wrap(run) } }) as automation.PulumiCommand;
}

/** Every command names its stack, so selecting it would only cost a process. */
export function skipStackSelection(workspace: automation.LocalWorkspace): void {
  workspace.selectStack = (): Promise<void> => Promise.resolve();
}

/** After each update the SDK starts three more processes, for what its events have told already. */
export function skipUpdateSummary(stack: automation.Stack): void {
  stack.outputs = (): Promise<automation.OutputMap> => Promise.resolve({});
  stack.info = (): Promise<undefined> => Promise.resolve(undefined);
}

/** The local folder and CLI that a remote stack's commands run with. */
export function workspaceOf(remote: automation.RemoteStack): automation.Workspace {
  return (remote as unknown as { stack: automation.Stack }).stack.workspace;
}
