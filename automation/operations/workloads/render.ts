import type { ClusterFacts } from "../../../core/manifests/facts";
import type { KubeObject } from "../../../core/manifests/object";
import { renderWorkloads } from "../../../core/manifests/render";
import { mapFields } from "../../../core/manifests/secret-fields";
import { mapLeaves } from "../../../core/values/secrets";
import { isManifest, isRelease, type WorkloadSet } from "../../../core/manifests/workload-set";
import type { Context } from "../../context";
import { type WorkloadOptions, workloadsOf } from "./workload-options";

export interface RenderOptions extends Omit<WorkloadOptions, "validate"> {
  /** The cluster whose facts templates see. @default none, or with `validate` the backend's only one */
  readonly cluster?: string | undefined;
  /** Check the objects against the cluster's schemas. @default false */
  readonly validate?: boolean | undefined;
  /** Give secret values in the place of "[secret]". @default false */
  readonly showSecrets?: boolean | undefined;
}

/** @param context made only for a cluster, since the engine's modules take longer to load than most folders to render */
export async function render(
  report: Context["report"],
  context: () => Context,
  { cluster, validate, showSecrets, ...options }: RenderOptions,
): Promise<KubeObject[]> {
  const { spec, baseDir } = workloadsOf(options);
  const withFacts = (facts?: ClusterFacts): WorkloadSet =>
    renderWorkloads(spec, baseDir, facts && (() => facts));
  const { steps, notes } =
    (cluster ?? validate)
      ? await (
          await import("./render-for-cluster.js")
        ).renderFor(context(), { cluster, validate }, withFacts)
      : withFacts();
  const releases = steps.filter(isRelease).map(({ id }) => `${id} is not shown: Helm renders it.`);
  for (const step of [...notes, ...releases]) report({ step, state: "warning" });
  return steps
    .filter(isManifest)
    .map(({ object, secretFields }) =>
      mapFields(object, showSecrets ? [] : secretFields, (field) =>
        mapLeaves(field, () => "[secret]"),
      ),
    );
}
