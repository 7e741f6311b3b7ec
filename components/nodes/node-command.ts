// One of a node's two Commands. It holds data alone, and runs a script that its host keeps.
import type { remote } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { type KeptScript, keptScriptInput, type ScriptData } from "../../core/host/script";
import { throttled } from "../../core/host/throttle";
import type { Login } from "../../core/ssh/connect";
import { promiseOf, valueIfKnown } from "../known-values";
import { ignoringChangesLater, unknownText } from "../sdk-internals";
import { throwForUser } from "../user-error";
import { type HostCommandArgs, remoteCommand } from "./host-command";

export interface CommandInputs {
  readonly connection: Login;
  readonly stdin: string;
}

export interface NodeCommandArgs extends Pick<HostCommandArgs, "shell" | "actions" | "triggers"> {
  readonly script: KeptScript;
  readonly data: pulumi.Output<ScriptData>;
  readonly after: readonly pulumi.Resource[];
  /** Further dependencies, which `admit` does not wait for. */
  readonly outlivedBy?: Promise<readonly pulumi.Resource[]> | undefined;
  /**
   * Is asked once `after` is done, and resolves when the Command may go to the engine.
   * @param wanted undefined in a preview that does not know them
   */
  readonly admit: (wanted: CommandInputs | undefined) => Promise<"apply" | "leave">;
}

/** The inputs that can change without replacing a Command. */
const updatedInputs = ["connection", "stdin", "create", "update", "delete"];

export function nodeCommand(
  name: string,
  { script, data, after, outlivedBy, admit, ...args }: NodeCommandArgs,
  { ignoreChanges = [], ...opts }: pulumi.CustomResourceOptions,
): remote.Command {
  const { node, connection, sudoPassword } = args.shell;
  const allData = pulumi
    .all([data, sudoPassword])
    .apply(([values, password]): ScriptData => ({ node, sudo_password: password, ...values }));
  const stdin = pulumi.output(valueIfKnown(allData).then((known) => stdinOf(script, known)));
  const ignored = [...ignoreChanges];

  async function admitted(): Promise<pulumi.Resource[]> {
    await Promise.all(after.map(({ urn }) => valueIfKnown(urn)));
    const wanted = (await valueIfKnown({ connection, stdin })) as CommandInputs | undefined;
    if ((await admit(wanted).catch(throwForUser)) === "leave")
      ignored.splice(0, ignored.length, ...updatedInputs);
    else await roomAtJumpHost(wanted?.connection.proxy, () => command);
    return [...after, ...((await outlivedBy) ?? [])];
  }

  // The wait is a promise of dependencies, which leaves no trace in the state. Only `after` is
  // stored: each further dependency would cost every node two long URNs.
  const command = remoteCommand(
    name,
    { ...args, stdin },
    { ...opts, dependsOn: admitted(), ...ignoringChangesLater(ignored) },
  );
  return command;
}

/** Resolves once a Command may go to the engine, and holds its place at the jump host until it is done. */
export function roomAtJumpHost(
  jumpHost: Login | undefined,
  command: () => pulumi.Resource,
): Promise<void> {
  if (pulumi.runtime.isDryRun()) return Promise.resolve();
  return new Promise((enter) => {
    void throttled(jumpHost, () => {
      enter();
      return promiseOf(command().urn);
    });
  });
}

/** Encryption makes a text half as long again in the state, so one that holds no secret stays plain. */
function stdinOf(script: KeptScript, data: ScriptData | undefined): pulumi.Input<string> {
  if (!data) return pulumi.secret(unknownText);
  const text = keptScriptInput(script, data);
  return script === "service" || data.sudo_password || data.proxy ? pulumi.secret(text) : text;
}
