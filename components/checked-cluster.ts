// From a Cluster's arguments to the checked spec that its resources are made of.
import type * as pulumi from "@pulumi/pulumi";
import { type Problem, problemsError } from "../core/errors";
import { checkTransition } from "../core/lifecycle/transitions";
import type { JsonObject } from "../core/objects";
import { checkSpec } from "../core/spec/check";
import { plannedNodes } from "../core/spec/plan";
import type { Spec } from "../core/spec/schema";
import type { ClusterArgs } from "./cluster-args";
import type { ClusterResourcesArgs } from "./cluster-resources";
import { resourcesOf, withInputs } from "./inputs/node-inputs";
import {
  inMachineWords,
  type OwnMachines,
  unpackMachines,
  withoutMachines,
} from "./inputs/own-machines";
import { refuseInputs, type Resolved, SpecInputs } from "./inputs/spec-inputs";
import { internal, type WithInternal } from "./internal";
import { throwForUser } from "./user-error";
import { ClusterWorkloads } from "./workloads/cluster-workloads";
import { tailnetOf } from "../core/tailnet/settings";

/** What the `k3span` command's own program adds. */
export interface InternalClusterArgs {
  /** For a targeted update: the only workers to register. @default all */
  readonly onlyWorkers?: readonly string[] | undefined;
  /** For a targeted update: nodes that are not in `nodes` and must not be retired. */
  readonly unsettledNodes?: readonly string[] | undefined;
  /** For a targeted update: register no workloads, and read none of their files. @default false */
  readonly withoutWorkloads?: boolean | undefined;
  /** Whether a killed update may have applied objects, and saved none. @default false */
  readonly hasUnsavedObjects?: boolean | undefined;
  /** What the `k3span` command asks for beyond the spec, and what was found on the hosts. */
  readonly update?: ClusterResourcesArgs["update"] | undefined;
}

export interface CheckedCluster {
  /** The spec with a stand-in for each Output. */
  readonly outline: Spec;
  /** A promise if there are Outputs to wait for. */
  readonly complete: ClusterResourcesArgs | Promise<ClusterResourcesArgs>;
  /** The resources that all nodes rely on. Those of one node are that node's dependencies alone. */
  readonly dependsOn: pulumi.Input<pulumi.Resource[]>;
}

const noPools: Problem = {
  path: "pools",
  message: "only a stack file takes this key, as k3span's own program keeps the members",
};

/** Checks the shape at once, and the whole again when the Outputs are known. */
export function checkCluster(
  name: string,
  args: WithInternal<ClusterArgs, InternalClusterArgs>,
): CheckedCluster {
  const {
    clusterName = name,
    baseDir = process.cwd(),
    memory,
    [internal]: {
      onlyWorkers,
      unsettledNodes,
      withoutWorkloads,
      hasUnsavedObjects,
      update = {},
    } = {},
    ...given
  } = args;
  let machines: OwnMachines["machines"] = new Map();
  const fail = (error: unknown): never => throwForUser(inMachineWords(error, machines));
  const check = (plain: JsonObject): Spec =>
    checkSpec(withoutMachines(plain), baseDir, { running: memory !== undefined });

  function complete(checked: Spec, inputs: SpecInputs, resolved: Resolved): ClusterResourcesArgs {
    const spec = withInputs(checked, inputs, resolved, machines);
    // A stand-in differs from what runs. The update compares the real values, before it touches a host.
    if (resolved.unknown.length === 0) checkTransition(spec, memory, update);
    const workloads = withoutWorkloads
      ? undefined
      : new ClusterWorkloads(clusterName, spec, baseDir, { memory, hasUnsavedObjects });
    const plans = plannedNodes(spec).filter(
      (plan) => plan.role !== "worker" || (onlyWorkers?.includes(plan.name) ?? true),
    );
    const tailnet = tailnetOf(spec, memory, process.env);
    return { clusterName, spec, plans, memory, tailnet, update, unsettledNodes, workloads };
  }

  try {
    refuseInputs({ clusterName, baseDir, memory });
    if ("pools" in given)
      throw problemsError("invalid-input", "The config is not valid", [noPools]);
    const unpacked = unpackMachines(given);
    machines = unpacked.machines;
    const inputs = new SpecInputs(unpacked.args);
    const outline = check(inputs.outline);
    return {
      outline,
      dependsOn: resourcesOf(inputs.under(["k3s"], ["join"], ["apiEndpoint"], ["tailnet"])),
      complete: inputs.isEmpty
        ? complete(outline, inputs, { args: inputs.outline, unknown: [] })
        : inputs
            .resolve()
            .then((resolved) => complete(check(resolved.args), inputs, resolved))
            .catch(fail),
    };
  } catch (error) {
    return fail(error);
  }
}
