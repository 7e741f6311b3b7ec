// The Pulumi program: config or a request in, a Cluster, outputs out.
import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { Cluster, type ClusterArgs, Workloads, type WorkloadsArgs } from "./components";
import { findStrays } from "./components/clouds/strays";
import { promiseOf } from "./components/known-values";
import { declareIdentity, refuseUnsavedMachines } from "./components/without-checkpoints";
import { throwForUser } from "./components/user-error";
import type { Circumstances } from "./core/care/operation";
import { surveyHosts } from "./core/care/survey";
import { K3spanError } from "./core/errors";
import { renderWorkloads } from "./core/manifests/render";
import type { Tree } from "./core/manifests/values";
import { withoutUndefined } from "./core/records";
import { parse } from "./core/spec/parse";
import { workloadStackSchema } from "./core/spec/workload-schemas";
import { specFromConfig } from "./core/stack/config";
import { rootName, setOwner } from "./core/stack/names";
import { applyChange, applyFile, combinedSpec, factsOf } from "./core/stack/ownership";
import {
  type ClusterRecord,
  decodeRecord,
  encodeRecord,
  type Ownership,
  recordOutput,
} from "./core/stack/record";
import { readRequest, type Request, setOutput } from "./core/stack/request";
import { configInFile, withSecretsMarked } from "./core/stack/secret-config";
import { checkSpelling } from "./core/stack/spelling";

type RequestOf<Kind> = Extract<Request, { kind: Kind }>;

// The SDK's types leave this out; its version is pinned.
const { isConfigSecret } = pulumi.runtime as unknown as {
  isConfigSecret: (key: string) => boolean;
};

export = (): Promise<pulumi.Inputs> => run().catch(throwForUser);

function run(): Promise<pulumi.Inputs> {
  const request = readRequest(process.env) ?? { kind: "up", projectDir: process.cwd() };
  if (request.kind === "manifests") return deployManifests(request);
  if (request.kind === "strays") return findStrays(request.strays).then((ids) => ({ ids }));
  return request.kind === "nodes" ? changeNodes(request) : applyStackFile(request);
}

async function applyStackFile(request: RequestOf<"up">): Promise<pulumi.Inputs> {
  const { projectDir: baseDir, force, allowDataLoss, identityOnly } = request;
  const { reference, record } = await openStack(pulumi.getStack());
  const config = stackConfig();
  const consent = withoutUndefined({ allowDataLoss: allowDataLoss as boolean | string[] });
  const releases = (await reference.getOutputDetails("releases")).value as string[] | undefined;
  if (config && ("cluster" in config ? record : releases)) {
    throw new K3spanError(
      "refused",
      record
        ? "k3span:cluster is for a stack of workloads alone, and this one has nodes. Use another stack."
        : "This stack holds workloads for another's cluster. Put k3span:cluster back, or destroy it.",
    );
  }
  if (config && "cluster" in config)
    return declareWorkloads({ ...config, ...consent }, baseDir, releases);
  const ownership = config ? applyFile(record, config, baseDir) : withoutFile(record);
  if (identityOnly) return declareIdentity(combinedSpec(ownership), record);
  return declareCluster(ownership, record, { force }, { baseDir, ...consent });
}

function stackConfig(): object | undefined {
  const project = pulumi.getProject();
  const config = specFromConfig(pulumi.runtime.allConfig(), project);
  const file = `Pulumi.${pulumi.getStack()}.yaml`;
  checkSpelling(file);
  return (
    config &&
    withSecretsMarked(
      config as Tree,
      (key) => isConfigSecret(`${project}:${key}`),
      (key) => configInFile(file, project, key),
    )
  );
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
      withoutWorkloads: true,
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

/** A user's own stack, with workloads for the cluster of another. */
async function declareWorkloads(
  config: object,
  baseDir: string,
  lastReleases: readonly string[] | undefined,
): Promise<pulumi.Inputs> {
  const { cluster, ...spec } = parse(workloadStackSchema, config, "The config");
  const { access, record } = await openCluster(cluster);
  const { objects, releases } = new Workloads(rootName, {
    ...access,
    rendered: renderWorkloads(spec, baseDir, () => factsOf(cluster.replace(/.*\//, ""), record)),
    setName: `stack.${pulumi.getStack()}`,
    lastReleases,
  });
  return { objects, releases };
}

async function deployManifests(request: RequestOf<"manifests">): Promise<pulumi.Inputs> {
  const { cluster, set, workloads, lastReleases, receipt } = request;
  const { access } = await openCluster(cluster);
  // Stored first, so that the receipt of an earlier update no longer counts if this one fails.
  const begun = new pulumi.Stash("run", { input: receipt.run });
  const { objects } = new Workloads(rootName, {
    ...access,
    rendered: promiseOf(begun.urn).then(() => workloads),
    setName: setOwner(set),
    lastReleases,
  });
  return { objects, [setOutput]: pulumi.secret(objects.apply(() => receipt)) };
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

/** A reference to the running stack gives the outputs of its last update. */
async function openStack(
  stack: string,
  resourceName = "cluster",
): Promise<{ reference: pulumi.StackReference; record?: ClusterRecord }> {
  const name = stack.includes("/")
    ? stack
    : `${pulumi.getOrganization()}/${pulumi.getProject()}/${stack}`;
  const reference = new pulumi.StackReference(resourceName, { name });
  const { secretValue } = (await reference.getOutputDetails(recordOutput)) as {
    secretValue?: unknown;
  };
  return { reference, record: decodeRecord(secretValue) };
}
