// What a killed engine left half made. Pulumi notes each creation before it starts, and no more.
import { K3spanError } from "../../core/errors";
import { nodeOfUrn } from "../../core/stack/names";
import type { Context } from "../context";
import { commandInputs, NodeShell } from "./node-shell";
import { revealed, type StackState, type StoredResource } from "./state";

/** Making one of these again takes over whatever the first try left. */
const repeatable = /^(command|random|kubernetes|pulumi):/;

/** Cloud resources that may exist although the state does not have them. */
export function strandedResources(
  state: StackState,
): { node?: string; resource: string; message: string }[] {
  // A local Command makes libvirt's machines. Until it has been repeated, nothing would delete one.
  const isLoose = ({ urn, type, inputs }: StoredResource): boolean =>
    type === "command:local:Command" &&
    inputs?.delete !== undefined &&
    !state.resources.some((it) => it.urn === urn);
  return state.pendingCreates
    .filter((resource) => !repeatable.test(resource.type) || isLoose(resource))
    .map(({ urn, type, inputs }) => {
      const { name, tags } = revealed(inputs) as { name?: string; tags?: { Name?: string } };
      const resource = `${type} "${name ?? tags?.Name ?? urn.split("::").pop()}"`;
      const message =
        `an update did not finish making the ${resource}. If that update was killed, the cloud may have ` +
        'one that the state does not: delete it there, then run "k3span unlock".';
      return { node: nodeOfUrn(urn), resource, message };
    });
}

/** After an update. What `before` shows may have been another caller's work in progress. */
export async function warnOfStranded(
  { report }: Context,
  before: StackState | undefined,
  readState: () => Promise<StackState | undefined>,
): Promise<void> {
  const suspects = new Set(before && strandedResources(before).map(({ resource }) => resource));
  const after = suspects.size > 0 ? await readState() : undefined;
  for (const { node, resource, message } of after ? strandedResources(after) : []) {
    if (suspects.has(resource)) report({ node, step: message, state: "warning" });
  }
}

/** Uninstalls k3s from hosts whose installation was cut short, and so has no resource to do it. */
export async function undoInterruptedInstalls(
  context: Context,
  state: StackState,
  nodes: readonly string[],
): Promise<void> {
  for (const resource of state.pendingCreates) {
    const node = nodeOfUrn(resource.urn) ?? "";
    if (!nodes.includes(node) || !resource.urn.endsWith("/host") || state.partOf(node, "host"))
      continue;
    const { connection, stdin, delete: uninstall } = commandInputs(resource);
    try {
      if (uninstall) await new NodeShell(context, node, connection).exec(uninstall, stdin);
    } catch (error) {
      if (!(error instanceof K3spanError)) throw error;
      context.report({ step: `k3s may be left on its host: ${error.message}`, state: "warning" });
    }
  }
}
