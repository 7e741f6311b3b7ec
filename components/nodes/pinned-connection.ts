import type { remote, types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import pLimit from "p-limit";
import { defaults } from "../../core/spec/plan";
import type { Login } from "../../core/ssh/connect";
import { firstHostKey } from "../../core/ssh/first-contact";
import { throttled } from "../../core/host/throttle";
import { internal } from "../internal";
import { bootTimeoutOf, type Machine, type MachineWithKnownHosts } from "./machine";
import { throwForUser } from "../user-error";

/** Hundreds of key exchanges at once would keep this one thread past their time limit. */
export const fewKeyExchanges = pLimit(64);

export interface PinnedConnection {
  readonly connection: types.input.remote.ConnectionArgs;
  /** For the first Command that uses it, whose state then holds the pin. */
  readonly ignoreChanges: string[];
}

/**
 * The machine's connection, with a host key that is known before any credential is sent. State
 * keeps the first key, also through a failed update; only one that the user gives replaces it.
 * @param onSilence may let the update go on without a key, since the state may well have one
 */
export function pinConnection(
  name: string,
  node: string,
  machine: Machine,
  parent: pulumi.Resource,
  onSilence: (error: unknown) => void = throwForUser,
): PinnedConnection {
  const { id, connection: given } = machine;
  // Four tries fail within a minute. A new machine answers a while before it lets its key in.
  const tries = id === undefined ? 3 : 20;
  // Through a jump host, a second try only hides why the first one failed.
  const proxy =
    given.proxy &&
    pulumi
      .output(given.proxy)
      .apply((jump) => ({ dialErrorLimit: 3, perDialTimeout: 10, ...jump }));
  const connection = {
    dialErrorLimit: proxy && id === undefined ? 0 : tries,
    perDialTimeout: 10,
    ...given,
    proxy,
  };
  if (given.hostKey) return { connection, ignoreChanges: [] };

  const hostKey = learnHostKey(node, machine, id === undefined ? onSilence : throwForUser);
  if (id === undefined)
    return { connection: { ...connection, hostKey }, ignoreChanges: ["connection.hostKey"] };
  // An ignored field inside an object would outlive the machine, so a resource holds this pin.
  const pin = new pulumi.Stash(
    `${name}/host-key`,
    { input: hostKey },
    { parent, ignoreChanges: ["input"], replacementTrigger: id },
  );
  return {
    connection: {
      ...connection,
      hostKey: pulumi
        .all([machine.pinnedHostKey, pin.output])
        .apply(([known, first]) => known ?? (first as string)),
    },
    ignoreChanges: [],
  };
}

/** A Command's connection as state has it. Pulumi hands a secret that holds another one back still wrapped. */
export function storedConnection({ connection }: remote.Command): pulumi.Output<Login> {
  return connection.apply((it) => pulumi.runtime.unwrapRpcSecret(it) as Login);
}

/** Empty in the preview of a new node, since a preview contacts no host. */
function learnHostKey(
  node: string,
  machine: Machine,
  onSilence: (error: unknown) => void,
): pulumi.Output<string> {
  const { id, connection, pinnedHostKey, ready = [] } = machine;
  return pulumi.output(pinnedHostKey).apply((pinned) => {
    if (pinned || pulumi.runtime.isDryRun()) return pulumi.output(pinned ?? "");
    const prerequisites = ready
      .filter((it) => pulumi.CustomResource.isInstance(it))
      .map((it) => it.id);
    const { user, password, privateKey, privateKeyPassword, agentSocketPath } = connection;
    return pulumi
      .output({
        credentials:
          id === undefined
            ? { user, password, privateKey, privateKeyPassword, agentSocketPath }
            : undefined,
        host: connection.host,
        port: connection.port ?? defaults.ssh.port,
        proxy: connection.proxy,
        prerequisites,
      })
      .apply(({ host, port, proxy, credentials }) =>
        throttled(proxy, () =>
          fewKeyExchanges(firstHostKey, {
            node,
            host,
            port,
            proxy: proxy as Login | undefined,
            isNew: id !== undefined,
            bootTimeout: bootTimeoutOf(machine),
            credentials,
            knownHosts: (machine as MachineWithKnownHosts)[internal]?.knownHosts,
          }),
        ).catch((error: unknown) => {
          onSilence(error);
          return "";
        }),
      );
  });
}
