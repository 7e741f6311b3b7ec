// What a killed engine left half made. Pulumi notes each creation before it starts, and no more.
import { finders, isRepeatable } from "../../core/clouds/orphans";
import { isMachineType } from "../../core/clouds/power";
import { K3spanError } from "../../core/errors";
import { nodeOfUrn, resourceTypes } from "../../core/state/names";
import type { Context } from "../context";
import { commandInputs, NodeShell } from "./node-shell";
import { revealed, type StackState, type StoredResource } from "./state";

/** Cloud resources that may exist although the state does not have them, and can be looked for. */
export function findableOrphans(state: StackState): StoredResource[] {
  return state.pendingCreates.filter(({ type }) => type in finders);
}

/** Those that cannot be looked for, and so are the user's to delete. */
export function strandedResources(
  state: StackState,
): { node?: string; resource: string; message: string }[] {
  // A local Command makes libvirt's machines. Until it has been repeated, nothing would delete one.
  const isLoose = ({ urn, type, inputs }: StoredResource): boolean =>
    type === "command:local:Command" &&
    urn.includes(`${resourceTypes.machine}$`) &&
    inputs?.delete !== undefined &&
    !state.resources.some((it) => it.urn === urn);
  return state.pendingCreates
    .filter((note) => !(isRepeatable(note.type) || note.type in finders) || isLoose(note))
    .map((note) => {
      const resource = describeNote(note);
      return { node: nodeOfUrn(note.urn), resource, message: leftoverWarning(resource) };
    });
}

/** The URNs of machines whose creation failed halfway. Pulumi would only update them, though k3s was never there. */
export function halfBuiltMachines(state: StackState, except: readonly string[] = []): string[] {
  return state.resources
    .filter(({ urn, type, id, initErrors = [], outputs }) => {
      const hasFailed = initErrors.length > 0 || outputs?.powerState === "error";
      const node = nodeOfUrn(urn) ?? "";
      if (!hasFailed || !isMachineType(type) || except.includes(node)) return false;
      const installedOn = revealed(state.partOf(node, "host")?.inputs).triggers as
        unknown[] | undefined;
      return !installedOn?.includes(id) && state.record?.memory.nodes[node]?.instanceId !== id;
    })
    .map(({ urn }) => urn);
}

export function describeNote({ urn, type, inputs }: StoredResource): string {
  const { name, tags } = revealed(inputs) as { name?: string; tags?: { Name?: string } };
  return `${type} "${name ?? tags?.Name ?? urn.split("::").pop()}"`;
}

export function leftoverWarning(resource: string): string {
  return (
    `an update did not finish making the ${resource}. If that update was killed, the cloud may have ` +
    'one that the state does not: delete it there, then run "k3span unlock".'
  );
}

/** Whether a note is still all that tells of a cloud's resource, or of k3s on a host. */
export function hasOpenNotes(state: StackState): boolean {
  return strandedResources(state).length > 0 || interruptedInstalls(state, state.nodes).length > 0;
}

/** Pulumi's notes of the installations on these nodes' hosts that were cut short. */
export function interruptedInstalls(state: StackState, nodes: readonly string[]): StoredResource[] {
  return state.pendingCreates.filter(({ urn }) => {
    const node = nodeOfUrn(urn) ?? "";
    return nodes.includes(node) && urn.endsWith("/host") && !state.partOf(node, "host");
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
  for (const resource of interruptedInstalls(state, nodes)) {
    const node = nodeOfUrn(resource.urn) ?? "";
    const { connection, stdin, delete: uninstall } = commandInputs(resource);
    try {
      if (uninstall) await new NodeShell(context, node, connection).exec(uninstall, stdin);
    } catch (error) {
      if (!(error instanceof K3spanError)) throw error;
      context.report({ step: `k3s may be left on its host: ${error.message}`, state: "warning" });
    }
  }
}
