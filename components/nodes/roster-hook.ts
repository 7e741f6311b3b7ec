// The roster acts in a hook, so only when the engine runs its Command: never outside a --target.
import * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../../core/errors";
import { scriptData } from "../../core/host/script";
import { decodeEntries } from "../../core/lifecycle/roster-entry";
import { previewRoster, type RosterUpdate, updateRoster } from "../../core/lifecycle/roster-steps";
import { resourceHook } from "../hooks";
import { valueIfKnown } from "../known-values";
import { report } from "../report";
import { directShell } from "./direct-shell";
import type { Shell } from "./host-command";

export interface RosterHookArgs {
  readonly shell: Shell;
  /** What roster.sh needs for every action. */
  readonly data: Readonly<Record<string, pulumi.Input<string | number>>>;
  /** Whether a preview asks the server. */
  readonly previewsLive: boolean;
  /** Called once all that the Command depends on is there. */
  readonly update: () => Promise<Omit<RosterUpdate, "previous" | "report" | "warn">>;
}

export function rosterHooks(
  name: string,
  args: RosterHookArgs,
  roster: pulumi.Resource,
): pulumi.ResourceHookBinding {
  const act = async ({ oldInputs }: pulumi.ResourceHookArgs): Promise<void> => {
    const oldStdin = await valueIfKnown<string | undefined>(
      oldInputs?.stdin as pulumi.Input<string> | undefined,
    );
    const update: RosterUpdate = {
      ...(await args.update()),
      previous: decodeEntries(scriptData(oldStdin ?? "").wanted ?? ""),
      report: (event) => report(event, roster),
      warn: (message) => void pulumi.log.warn(message, roster),
    };
    // A preview does not know a cluster that has yet to be made.
    const known = await valueIfKnown(pulumi.output({ shell: args.shell, data: args.data }));
    const server = known && directShell(known.shell, known.data);
    if (pulumi.runtime.isDryRun())
      await previewRoster(args.previewsLive ? server : undefined, update);
    else if (server) await updateRoster(server, update);
    else
      throw new K3spanError(
        "refused",
        "The roster's server is not part of this update, and has yet to be made. Run the update without --target or --exclude.",
      );
  };
  const hook = resourceHook(name, act);
  return { beforeCreate: [hook], beforeUpdate: [hook] };
}
