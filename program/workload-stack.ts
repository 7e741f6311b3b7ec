// A stack that holds workloads alone, for the cluster of another.
import * as pulumi from "@pulumi/pulumi";
import { Workloads, type WorkloadsArgs } from "../components";
import { internalArgs } from "../components/internal";
import { workloadsProvider } from "../components/workloads/kubernetes-provider";
import type { InternalWorkloadsArgs } from "../components/workloads/workloads";
import { promiseOf } from "../components/known-values";
import { K3spanError } from "../core/errors";
import { withApi } from "../core/kube/api";
import { noteRun } from "../core/kube/inventory";
import { openApiTunnel } from "../core/lifecycle/api-tunnel";
import { NodeShells } from "../core/lifecycle/shells";
import { renderWorkloads } from "../core/manifests/render";
import { parse } from "../core/spec/parse";
import { workloadStackSchema } from "../core/spec/workload-schemas";
import { resourceTypes, rootName, setOwner, stackOwner } from "../core/state/names";
import { combinedSpec, factsOf } from "../core/state/ownership";
import type { ClusterRecord } from "../core/state/record";
import { type RequestOf, setOutput } from "../core/state/request";
import { openStack } from "./open-stack";
import { reachesApiBySsh } from "../core/spec/firewall";

export async function applyWorkloadFile(
  config: object,
  baseDir: string,
  lastReleases: readonly string[] | undefined,
): Promise<pulumi.Inputs> {
  const { cluster, ...spec } = parse(workloadStackSchema, config, "The config");
  const { access, record } = await openCluster(cluster);
  const clusterSpec = combinedSpec(record);
  if (reachesApiBySsh(clusterSpec)) {
    const warn = (message: string): void => void pulumi.log.warn(message);
    await openApiTunnel(new NodeShells(clusterSpec, record.memory), { warn });
  }
  const { objects, releases } = new Workloads(rootName, {
    ...access,
    setName: stackOwner(pulumi.getStack()),
    ...internalArgs<InternalWorkloadsArgs>({
      rendered: renderWorkloads(spec, baseDir, () => factsOf(cluster.replace(/.*\//, ""), record)),
      lastReleases,
    }),
  });
  return { objects, releases };
}

export async function deployManifests(request: RequestOf<"manifests">): Promise<pulumi.Inputs> {
  const { cluster, set, workloads, lastReleases, receipt } = request;
  const { access } = await openCluster(cluster);
  // Stored first, so that the receipt of an earlier update no longer counts if this one fails.
  const begun = new pulumi.Stash("run", { input: receipt.run });
  // A killed engine may save nothing at all, so the cluster is told too.
  const noted = promiseOf(pulumi.all([access.kubeconfig, begun.urn])).then(async ([kubeconfig]) => {
    if (!pulumi.runtime.isDryRun())
      await withApi(kubeconfig, (api) => noteRun(api, setOwner(set), receipt.run));
  });
  const { objects } = new Workloads(rootName, {
    ...access,
    setName: setOwner(set),
    ...internalArgs<InternalWorkloadsArgs>({
      rendered: noted.then(() => workloads),
      isSet: true,
      lastReleases,
    }),
  });
  return { objects, [setOutput]: pulumi.secret(objects.apply(() => receipt)) };
}

/** Deletes a set's objects with the cluster's present kubeconfig, where a destroy would use the stored one. */
export async function emptySet({ cluster }: RequestOf<"empty-set">): Promise<pulumi.Inputs> {
  const { access } = await openCluster(cluster);
  workloadsProvider(
    rootName,
    access,
    new pulumi.ComponentResource(resourceTypes.workloads, rootName),
  );
  return {};
}

async function openCluster(stack: string): Promise<{
  access: Pick<WorkloadsArgs, "kubeconfig" | "clusterId">;
  record: ClusterRecord;
}> {
  const { reference, record } = await openStack(stack, "target");
  if (!record)
    throw new K3spanError("not-found", `Cluster ${stack} has no nodes. Add a master first.`);
  const kubeconfig = reference.requireOutput("kubeconfig") as pulumi.Output<string>;
  return { access: { kubeconfig, clusterId: record.memory.clusterId }, record };
}
