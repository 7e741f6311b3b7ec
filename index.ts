// The Pulumi program: config or a request in, outputs out.
import * as pulumi from "@pulumi/pulumi";
import { machineSizes } from "./components/clouds/machine-sizes";
import { findOrphans } from "./components/clouds/orphans";
import { createLoose } from "./components/clouds/stored-providers";
import { throwForUser } from "./components/user-error";
import { K3spanError } from "./core/errors";
import { withoutUndefined } from "./core/objects";
import { readRequest, type RequestOf } from "./core/state/request";
import { applyClusterFile, changeNodes } from "./program/cluster-stack";
import { guardState } from "./program/guard-state";
import { recordAdoption, workOnHosts } from "./program/host-tasks";
import { openStack, outputOf } from "./program/open-stack";
import { stackConfig } from "./program/stack-config";
import { mayHaveUnsavedObjects, noteHosts, withIncomingHosts } from "./program/without-checkpoints";
import { applyWorkloadFile, deployManifests, emptySet } from "./program/workload-stack";

export = (): Promise<pulumi.Inputs> => run().catch(throwForUser);

async function run(): Promise<pulumi.Inputs> {
  const request = readRequest(process.env);
  if (!request) {
    guardState();
    return applyStackFile({ kind: "up", projectDir: process.cwd() });
  }
  switch (request.kind) {
    case "up":
      return applyStackFile(request);
    case "nodes": {
      const { reference, record } = await openStack(pulumi.getStack());
      return withIncomingHosts(reference, await changeNodes(request, record));
    }
    case "incoming-hosts":
      return noteHosts(request);
    case "manifests":
      return deployManifests(request);
    case "empty-set":
      return emptySet(request);
    case "hosts":
      return workOnHosts(request);
    case "adopt":
      return recordAdoption(request);
    case "machine-sizes":
      return { sizes: await machineSizes(request.types) };
    case "orphans":
      return { ids: await findOrphans(request.orphans) };
    case "create":
      createLoose(request.resources);
      return {};
  }
}

async function applyStackFile(request: RequestOf<"up">): Promise<pulumi.Inputs> {
  const { reference, record } = await openStack(pulumi.getStack());
  const config = stackConfig();
  const consent = withoutUndefined({ allowDataLoss: request.allowDataLoss as boolean | string[] });
  const releases = (await outputOf(reference, "releases")) as string[] | undefined;
  if (config && ("cluster" in config ? record : releases)) {
    throw new K3spanError(
      "refused",
      record
        ? "k3span:cluster is for a stack of workloads alone, and this one has nodes. Use another stack."
        : "This stack holds workloads for another's cluster. Put k3span:cluster back, or destroy it.",
    );
  }
  if (config && "cluster" in config)
    return applyWorkloadFile({ ...config, ...consent }, request.projectDir, releases);
  const args = {
    ...consent,
    hasUnsavedObjects: !record && (await mayHaveUnsavedObjects(reference)),
  };
  return withIncomingHosts(reference, await applyClusterFile(request, config, record, args));
}
