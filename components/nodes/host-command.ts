import { remote, type types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import {
  type ScriptData,
  type ScriptName,
  scriptCommand,
  scriptInput,
} from "../../core/host/script";

/** A way to run scripts as root on one node's host. */
export interface Shell {
  readonly node: string;
  readonly connection: pulumi.Input<types.input.remote.ConnectionArgs>;
  readonly sudoPassword: pulumi.Input<string> | undefined;
}

export interface HostCommandArgs {
  readonly shell: Shell;
  readonly script: ScriptName;
  /** The script's actions. An update runs `create` again. */
  readonly actions: {
    readonly create?: string;
    readonly delete?: string | undefined;
  };
  /** A change to one of these makes the Command anew. */
  readonly triggers?: pulumi.Input<string>[] | undefined;
  readonly data: pulumi.Input<Readonly<Record<string, pulumi.Input<ScriptData[string]>>>>;
}

/** Runs one of k3span's scripts on a host, and holds that script itself. All data goes by stdin, the only place that is safe for secrets. */
export function hostCommand(
  name: string,
  { script, data, ...args }: HostCommandArgs,
  opts: pulumi.CustomResourceOptions,
): remote.Command {
  const { shell } = args;
  const stdin = pulumi
    .all([data, shell.sudoPassword])
    .apply(([values, password]) =>
      scriptInput(script, { node: shell.node, sudo_password: password, ...values }),
    );
  return remoteCommand(name, { ...args, stdin: pulumi.secret(stdin) }, opts);
}

export function remoteCommand(
  name: string,
  {
    shell,
    actions,
    triggers,
    stdin,
  }: Omit<HostCommandArgs, "script" | "data"> & { readonly stdin: pulumi.Input<string> },
  opts: pulumi.CustomResourceOptions,
): remote.Command {
  return new remote.Command(
    name,
    {
      connection: shell.connection,
      create: actions.create && scriptCommand(actions.create),
      delete: actions.delete && scriptCommand(actions.delete),
      stdin,
      triggers,
      logging: "none",
      addPreviousOutputInEnv: false,
    },
    opts,
  );
}
