import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { type ScriptName, scriptPath } from "../../../core/clouds/libvirt/script";
import { type ScriptData, scriptCommand, scriptFileInput } from "../../../core/host/script";

export interface VirshCommandArgs {
  readonly script: ScriptName;
  /** The script's action for each step in the resource's life. An update runs `create` again. @default create and delete */
  readonly actions?: { readonly create?: string; readonly delete?: string };
  readonly data: Readonly<Record<string, pulumi.Input<ScriptData[string]>>>;
  /** What replaces the resource when it changes. */
  readonly triggers?: pulumi.Input<string>[];
}

/** Runs one of the libvirt scripts where Pulumi runs. State holds the script itself, and no path. */
export function virshCommand(
  name: string,
  { script, actions = { create: "create", delete: "delete" }, data, triggers }: VirshCommandArgs,
  opts: pulumi.CustomResourceOptions,
): local.Command {
  const stdin = pulumi.output(data).apply((values) => scriptFileInput(scriptPath(script), values));
  return new local.Command(
    name,
    {
      create: actions.create && scriptCommand(actions.create),
      delete: actions.delete && scriptCommand(actions.delete),
      // A user's cloud-init or an image's URL may hold a secret.
      stdin: pulumi.secret(stdin),
      triggers,
      logging: "none",
      addPreviousOutputInEnv: false,
    },
    opts,
  );
}
