// A node with a `machine` is, to the spec, a node on a host of the user's.
import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { K3spanError, type Problem, problemsError } from "../../core/errors";
import { isJsonObject, type JsonObject, mapValues, withoutUndefined } from "../../core/objects";
import { check } from "../../core/spec/parse";
import { text, wholeNumber } from "../../core/values/schemas";
import type { Machine } from "../nodes/machine";
import { isInput } from "./spec-inputs";

const given = z.unknown().optional();
const login = {
  host: z.unknown().refine((it) => it !== undefined, "is required"),
  ...{ port: given, user: given, password: given, hostKey: given },
  ...{ privateKey: given, privateKeyPassword: given },
  ...{ agentSocketPath: given, dialErrorLimit: given, perDialTimeout: given },
};

/** Only the keys: the values are checked where they land in the spec. */
const machineShape = z.strictObject({
  connection: z.strictObject({ ...login, proxy: given }),
  generation: text.optional(),
  bootTimeout: wholeNumber(1, 86400).optional(),
  ready: z.array(z.unknown()).optional(),
  ...{ id: given, providerId: given, sudoPassword: given, pinnedHostKey: given },
  ...{ privateAddress: given, publicAddress: given },
});

/** The spec's word for each key of a connection. */
const sshKeys = {
  user: "user",
  port: "port",
  key: "privateKey",
  passphrase: "privateKeyPassword",
  password: "password",
  hostKey: "hostKey",
} as const;

export interface OwnMachines {
  /** The arguments with each machine's login and addresses as its node's keys. */
  readonly args: JsonObject;
  /** By node. */
  readonly machines: ReadonlyMap<string, Machine>;
}

export function unpackMachines(args: JsonObject): OwnMachines {
  const machines = new Map<string, Machine>();
  const problems: Problem[] = [];
  if (!isPlainObject(args.nodes)) return { args, machines };
  const nodes = mapValues(args.nodes, (node, name) => {
    if (!isPlainObject(node) || node.machine === undefined) return node;
    const found = machineProblems(node);
    problems.push(...found.map((it) => ({ ...it, path: `nodes.${name}.${it.path}` })));
    if (found.length > 0) return node;
    machines.set(name, node.machine as Machine);
    return asHostNode(node, node.machine as Machine);
  });
  if (problems.length > 0)
    throw problemsError("invalid-input", "The config is not valid", problems);
  return { args: { ...args, nodes }, machines };
}

function isPlainObject(value: unknown): value is JsonObject {
  return isJsonObject(value) && !isInput(value);
}

function machineProblems(node: JsonObject): Problem[] {
  const { machine } = node;
  const rivals = ["cloud", "host", "ssh", "privateAddress", "publicAddress"]
    .filter((key) => node[key] !== undefined)
    .map((path) => ({ path, message: "cannot stand beside machine, which says that itself" }));
  const notWhole = "must be a plain object, though its values may be Outputs";
  if (!isPlainObject(machine)) return [{ path: "machine", message: notWhole }];
  if (isInput(machine.connection)) return [{ path: "machine.connection", message: notWhole }];
  const { problems = [] } = check(z.object({ machine: machineShape }), {
    machine: outline(machine),
  });
  return [...rivals, ...problems];
}

/** Without Outputs and resources, which refer to far more than a check may walk through. */
function outline(value: unknown): unknown {
  if (isInput(value) || pulumi.Resource.isInstance(value)) return true;
  if (Array.isArray(value)) return value.map(outline);
  return isJsonObject(value) ? mapValues(value, outline) : value;
}

function asHostNode(node: JsonObject, machine: Machine): JsonObject {
  const { id, providerId, connection, sudoPassword, privateAddress, publicAddress } = machine;
  const inSpecWords = (from: object): JsonObject =>
    withoutUndefined(mapValues(sshKeys, (key) => (from as JsonObject)[key]));
  // An Output has its value's keys, as Outputs.
  const proxy = (isInput(connection.proxy) ? pulumi.output(connection.proxy) : connection.proxy) as
    JsonObject | undefined;
  const jump = proxy && { host: proxy.host, ...inSpecWords(proxy) };
  return {
    ...node,
    ...{ host: connection.host, privateAddress, publicAddress },
    ssh: withoutUndefined({ ...inSpecWords(connection), sudoPassword, jump }),
    machine: { id, providerId },
  };
}

/** The spec has no place for what is left of a machine. */
export function withoutMachines(args: JsonObject): JsonObject {
  if (!isJsonObject(args.nodes)) return args;
  const nodes = mapValues(args.nodes, (node) =>
    isJsonObject(node) ? withoutUndefined({ ...node, machine: undefined }) : node,
  );
  return { ...args, nodes };
}

/** The same error, with each path as the user wrote it. */
export function inMachineWords(error: unknown, machines: OwnMachines["machines"]): unknown {
  if (!(error instanceof K3spanError)) return error;
  const message = error.message.replace(
    /(?<=^ {2}- nodes\.)(\S+?)\.(host|\w+Address|ssh\.[\w.]+)(?=:)/gm,
    (path, node: string, key: string) =>
      machines.has(node) ? `${node}.machine.${machineKey(key)}` : path,
  );
  return new K3spanError(error.code, message);
}

function machineKey(specKey: string): string {
  const keys = specKey.split(".");
  const last = keys.at(-1) ?? "";
  if (/Address$|^sudoPassword$/.test(last)) return last;
  const holder = keys.includes("jump") ? "connection.proxy" : "connection";
  return `${holder}.${(sshKeys as Record<string, string>)[last] ?? last}`;
}
