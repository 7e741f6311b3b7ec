// A throwaway stack, for work with a cloud's provider that the cluster's own state must not hold.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { localBackend } from "./backend";
import { pulumiCli, runCli } from "./pulumi-cli";
import { withWorkspace, Workspace } from "./workspace";

export const scratchStack = "k3span.scratch";

/** With the credentials that an update of `cluster` would have. */
export async function withScratchStack(
  workspace: Workspace,
  cluster: string,
  work: (scratch: Workspace, putState: (resources: object[]) => Promise<unknown>) => Promise<void>,
): Promise<void> {
  const caller = workspace.context;
  const env = { ...caller.env, ...(await workspace.environmentVariables(cluster)) };
  const home = mkdtempSync(path.join(tmpdir(), "k3span-"));
  const backend = localBackend(home, { ...process.env, ...env });
  const context = { ...caller, env, backend, report: () => undefined };
  const putState = async (resources: object[]): Promise<string> =>
    runCli(
      await pulumiCli(context),
      ["stack", "import", "--stack", `organization/k3span/${scratchStack}`],
      {
        cwd: home,
        env: { ...context.env, ...backend.env },
        input: JSON.stringify({ version: 3, deployment: { resources } }),
      },
    );
  try {
    await withWorkspace(context, async (scratch) => {
      await scratch.create(scratchStack);
      await work(scratch, putState);
    });
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
