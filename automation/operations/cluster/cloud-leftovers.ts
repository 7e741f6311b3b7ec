// Before a destroy: what the cluster's controllers hold in clouds.
import { K3spanError } from "../../../core/errors";
import { withApi } from "../../../core/kube/api";
import {
  balancedServices,
  type CloudVolume,
  cloudVolumes,
  releaseBalancers,
} from "../../../core/kube/cloud-holdings";
import { idOf } from "../../../core/kube/contents";
import type { Context } from "../../context";
import type { StackState } from "../../engine/state";

export interface CloudLeftovers {
  /** The ids of the Services that are deleted first, so that their controllers delete their balancers. */
  readonly balancers: string[];
  /** The clouds' volumes that stay, with their data. */
  readonly cloudVolumes: CloudVolume[];
}

const nothing: CloudLeftovers = { balancers: [], cloudVolumes: [] };

/** Seconds. A cluster that is being destroyed may well not answer. */
const limits = { answer: 10, release: 300 };

export async function clearCloudLeftovers(
  { report }: Context,
  { record, outputs: { kubeconfig } }: StackState,
  { dryRun, force }: { dryRun: boolean; force: boolean | undefined },
): Promise<CloudLeftovers> {
  const isOnCloud = Object.values(record?.memory.nodes ?? {}).some(({ cloud }) => cloud !== "edge");
  // A cluster that k3span did not build lives on.
  if (!kubeconfig || !isOnCloud || record?.memory.joined) return nothing;
  const warn = (step: string): void => report({ step, state: "warning" });
  try {
    return await withApi(
      kubeconfig,
      async (api) => {
        const [services, volumes] = await Promise.all([balancedServices(api), cloudVolumes(api)]);
        const held = dryRun
          ? []
          : await releaseBalancers(api, services, force ? limits.answer : limits.release);
        const problem = `No controller has released the balancer of ${held.map(idOf).join(", ")}`;
        if (held.length > 0 && !force)
          throw new K3spanError(
            "refused",
            `${problem}. See to that controller, or add --force and delete the balancer in its cloud.`,
          );
        if (held.length > 0) warn(`${problem}. Delete it in its cloud.`);
        for (const { id, driver, handle } of volumes)
          warn(
            `The volume ${handle} (${driver}) of ${id} stays in its cloud, and is billed until you delete it there.`,
          );
        return { balancers: services.map(idOf), cloudVolumes: volumes };
      },
      limits.answer,
    );
  } catch (error) {
    if (!(error instanceof K3spanError && error.code === "unreachable")) throw error;
    warn(
      `Balancers and volumes that the cluster's controllers made may stay in their clouds. ${error.message}`,
    );
    return nothing;
  }
}
