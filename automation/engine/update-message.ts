// The message that each update leaves in Pulumi's history. It holds names alone, and never a value.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { localUser } from "../../core/ssh/client-config";
import type { Request } from "../../core/state/request";

/** One call of the library, which may run several updates. */
export interface Call {
  readonly id: string;
  readonly command: string;
  /** The nodes, or the manifest set, that its options name. */
  readonly names: readonly string[];
}

export interface UpdateMessage extends Call {
  /** As `user@host`. */
  readonly who: string;
  /** How many names there was no room for. */
  readonly moreNames: number;
  /** Whether the update only stores what a later one sets out to do. */
  readonly prepares: boolean;
}

/** The operations whose command is not their own name. */
const commands: Readonly<Record<string, string>> = {
  addNodes: "add-node",
  addFlat: "add-node",
  createRegistrySecrets: "registry-secrets",
};

const shownNames = 10;

/** @param options still unchecked */
export function describeCall(operation: string, options: object): Call {
  const { name, names, node, nodes } = options as Record<string, unknown>;
  return {
    id: randomBytes(4).toString("hex"),
    command: commands[operation] ?? operation.replace(/[A-Z]/g, "-$&").toLowerCase(),
    names: [name, names, node, nodes].flat().filter(isName),
  };
}

function isName(value: unknown): value is string {
  return typeof value === "string" && /^\w[\w.-]{0,62}$/.test(value);
}

/** Such as `k3span add-node barn (ada@laptop, call 5f2c91d0)`. */
export function updateMessage(call: Call, request: Request | undefined): string {
  // Only the request has the names that were generated, and a group's members.
  const added = request?.kind === "nodes" ? Object.keys(request.add?.nodes ?? {}) : [];
  const names = added.length > 0 ? added : call.names;
  const more = names.length > shownNames ? [`+${names.length - shownNames}`] : [];
  const words = ["k3span", call.command, ...names.slice(0, shownNames), ...more];
  const prepares = request?.identityOnly || (request?.kind === "incoming-hosts" && request.add);
  const who = `${localUser() ?? "unknown"}@${hostname()}`;
  return `${words.join(" ")} (${who}, call ${call.id}${prepares ? ", preparing" : ""})`;
}

/** Undefined for a message that k3span did not write. */
export function readUpdateMessage(message: string): UpdateMessage | undefined {
  const match =
    /^k3span ([a-z-]+)((?: [\w.-]+)*)(?: \+(\d+))? \((\P{Cc}+), call (\w+)(, preparing)?\)$/u.exec(
      message,
    );
  if (!match) return undefined;
  const [, command = "", names = "", more = "0", who = "", id = "", prepares] = match;
  return {
    ...{ id, command, who },
    names: names.split(" ").filter(Boolean),
    moreNames: Number(more),
    prepares: prepares !== undefined,
  };
}
