import { withLoginsFound } from "../../../core/lifecycle/find-logins";
import { checkSpec } from "../../../core/spec/check";
import type { Spec } from "../../../core/spec/schema";
import { combinedSpec } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { withPassphrases } from "../../engine/passphrases";
import { StackState } from "../../engine/state";
import type { DryRunOptions } from "../cluster/clusters";

interface LoginOptions extends DryRunOptions {
  readonly baseDir?: string | undefined;
  /** Look again for nodes that the cluster has. */
  readonly update?: boolean | undefined;
}

/** Checked, and as the record will hold it, so that a repeated call compares equal. */
export async function withLogins(
  context: Context,
  request: object,
  state: StackState | undefined,
  { baseDir = process.cwd(), update, dryRun = false }: LoginOptions,
): Promise<Spec> {
  const stored = state?.record && combinedSpec(state.record);
  const found = await withPassphrases(context, (passphrases) =>
    withLoginsFound(request, {
      ...{ baseDir, passphrases, stored, anew: update && !dryRun, offline: dryRun },
      env: { ...process.env, ...context.env },
      memory: state?.record?.memory,
      sharedSsh: stored?.ssh,
      warn: (step) => context.report({ step, state: "warning" }),
    }),
  );
  return JSON.parse(JSON.stringify(checkSpec(found, baseDir, { partial: true }))) as Spec;
}
