// Nodes that are to be added while a removal of theirs, which was cut short, is still unfinished.
import { K3spanError } from "../../../core/errors";
import { scriptResult } from "../../../core/host/script";
import { hostCommandType, nodeOfUrn, resourceTypes } from "../../../core/state/names";
import type { Context } from "../../context";
import { NodeShell } from "../../engine/node-shell";
import type { StackState, StoredResource } from "../../engine/state";

type Dated = StoredResource & { readonly created?: string; readonly modified?: string };

/**
 * Those of `names` that have left Kubernetes, and whose removal must be finished before they can
 * join again. One that was only drained goes back into service, unless this is a dry run.
 */
export async function halfRemoved(
  context: Context,
  state: StackState | undefined,
  names: readonly string[],
  dryRun: boolean,
): Promise<string[]> {
  const roster: Dated | undefined = state?.resources.find(
    ({ urn, type }) => urn.includes(resourceTypes.roster) && type === hostCommandType,
  );
  if (!state?.record) return [];
  const { memory, removed } = state.record;
  // What was made after the roster last ran is of a new add, which resumes.
  const predatesRoster = (name: string): boolean =>
    state.resources.some(
      ({ urn, created = "" }: Dated) =>
        nodeOfUrn(urn) === name && (!roster?.modified || created <= roster.modified),
    );
  const halfDeleted = names.filter(
    (name) => !memory.nodes[name] && removed.includes(name) && predatesRoster(name),
  );
  const listed = names.filter((name) => memory.nodes[name]);
  if (!roster || listed.length === 0) return halfDeleted;

  const server = NodeShell.ofCommands(context, memory.lead ?? "master", roster);
  return [...halfDeleted, ...(await retired(context, server, listed, dryRun))];
}

/** The record changes only once the roster is through, so only its server can tell. */
async function retired(
  { report }: Context,
  server: NodeShell,
  names: readonly string[],
  dryRun: boolean,
): Promise<string[]> {
  const data = { targets: names.join(" "), dry_run: dryRun };
  const answer = await server.run("cluster", "undo-removal", { data }).catch((error: unknown) => {
    if (!(error instanceof K3spanError)) throw error;
    const step = `Kubernetes could not be asked about ${names.join(", ")}: ${error.message}`;
    report({ step, state: "warning" });
    return "";
  });
  const those = (standing: string): string[] => scriptResult(answer, standing)?.split(" ") ?? [];
  const [missing] = those("missing");
  if (missing) {
    throw new K3spanError(
      "refused",
      `Node ${missing} is in the stack, but Kubernetes has no such Node. Run "k3span repair ${missing}", or remove it and add it again.`,
    );
  }
  const step = `a removal had begun to drain it. It ${dryRun ? "would go" : "is"} back in service.`;
  for (const node of those("drained")) report({ node, step, state: "warning" });
  return those("retired");
}
