// The Pulumi program: config or a request in, a Cluster, outputs out.
import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { Cluster, type ClusterArgs, Workloads } from "./components";
import { findStrays } from "./components/clouds/strays";
import { declareIdentity, refuseUnsavedMachines } from "./components/without-checkpoints";
import { throwForUser } from "./components/user-error";
import type { Circumstances } from "./core/care/operation";
import { surveyHosts } from "./core/care/survey";
import { K3spanError } from "./core/errors";
import { specFromConfig } from "./core/stack/config";
import { rootName } from "./core/stack/names";
import { applyChange, applyFile, combinedSpec } from "./core/stack/ownership";
import {
  type ClusterRecord,
  decodeRecord,
  encodeRecord,
  type Ownership,
  recordOutput,
} from "./core/stack/record";
import { readRequest, type Request } from "./core/stack/request";

type RequestOf<Kind> = Extract<Request, { kind: Kind }>;

export = (): Promise<pulumi.Inputs> => run().catch(throwForUser);

function run(): Promise<pulumi.Inputs> {
  const request = readRequest(process.env) ?? { kind: "up", projectDir: process.cwd() };
  if (request.kind === "manifests") return deployManifests(request);
  if (request.kind === "strays") return findStrays(request.strays).then((ids) => ({ ids }));
  return request.kind === "nodes" ? changeNodes(request) : applyStackFile(request);
}

async function applyStackFile({
  projectDir,
  force,
  identityOnly,
}: RequestOf<"up">): Promise<pulumi.Inputs> {
  const { record } = await openStack(pulumi.getStack());
  const config = specFromConfig(pulumi.runtime.allConfig(), pulumi.getProject());
  const ownership = config ? applyFile(record, config, projectDir) : withoutFile(record);
  if (identityOnly) return declareIdentity(combinedSpec(ownership), record);
  return declareCluster(ownership, record, { force }, { baseDir: projectDir });
}

/** A missing stack file never removes a node. */
function withoutFile(record: ClusterRecord | undefined): Ownership {
  const file = `Pulumi.${pulumi.getStack()}.yaml`;
  if (!record) {
    throw new K3spanError(
      "invalid-input",
      `${file} lists no nodes yet. Describe your machines under k3span:nodes, as the example in ` +
        'Pulumi.dev.yaml does, or start with "k3span add-node --role master --host HOST".',
    );
  }
  if (Object.keys(record.file).length > 0) {
    void pulumi.log.warn(
      `${file} is missing or has no k3span key, so its last version stays in force. ` +
        'To drop all that it listed, write "k3span:nodes: {}".',
    );
  }
  return record;
}

async function changeNodes(request: RequestOf<"nodes">): Promise<pulumi.Inputs> {
  const { record } = await openStack(pulumi.getStack());
  const { operation, force } = request;
  const ownership = applyChange(record, request);
  if (request.identityOnly) return declareIdentity(combinedSpec(ownership), record);
  return declareCluster(
    ownership,
    record,
    { operation, force },
    {
      // The wrapper keeps the file's workloads out of the update, so their folders are not needed.
      manifests: [],
      onlyWorkers: request.targeted ? Object.keys(request.add?.nodes ?? {}) : undefined,
      sparedNodes: request.unfinished,
    },
  );
}

async function declareCluster(
  ownership: Ownership,
  last: ClusterRecord | undefined,
  asked: Circumstances,
  args: ClusterArgs,
): Promise<pulumi.Inputs> {
  const spec = combinedSpec(ownership);
  refuseUnsavedMachines(spec, args.onlyWorkers);
  // The roster must run on a server that is up. A restore stops them all.
  const changes =
    last &&
    (asked.operation
      ? asked.operation.kind !== "restore"
      : !isDeepStrictEqual(spec.nodes, combinedSpec(last).nodes));
  const survey =
    last && (await surveyHosts(spec, last.memory, changes === true && !pulumi.runtime.isDryRun()));
  const cluster = new Cluster(rootName, {
    ...(spec as ClusterArgs),
    clusterName: pulumi.getStack(),
    memory: last?.memory,
    circumstances: { ...asked, survey },
    ...args,
  });
  const { clusterName, masterIp, apiEndpoint, k3sVersion, nodes, kubeconfig, k3sToken } = cluster;
  const record = cluster.memory.apply((memory) => encodeRecord({ ...ownership, memory }));
  return {
    clusterName,
    masterIp,
    apiEndpoint,
    k3sVersion,
    nodes,
    kubeconfig,
    k3sToken,
    [recordOutput]: record,
  };
}

async function deployManifests({
  cluster,
  set,
  manifests,
}: RequestOf<"manifests">): Promise<pulumi.Inputs> {
  const { reference, record } = await openStack(cluster);
  if (!record)
    throw new K3spanError("not-found", `Cluster ${cluster} has no nodes. Add a master first.`);
  const { objects } = new Workloads(rootName, {
    kubeconfig: reference.requireOutput("kubeconfig") as pulumi.Output<string>,
    clusterId: record.memory.clusterId,
    manifests,
    setName: `manifests.${set}`,
  });
  return { objects };
}

/** A reference to the running stack gives the outputs of its last update. */
async function openStack(
  stack: string,
): Promise<{ reference: pulumi.StackReference; record?: ClusterRecord }> {
  const name = `${pulumi.getOrganization()}/${pulumi.getProject()}/${stack}`;
  const reference = new pulumi.StackReference("cluster", { name });
  const { secretValue } = (await reference.getOutputDetails(recordOutput)) as {
    secretValue?: unknown;
  };
  return { reference, record: decodeRecord(secretValue) };
}
