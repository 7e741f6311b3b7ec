// Whether the objects that k3span manages in a cluster are there, and ready.
import { type KubeApi, withApi } from "../../core/kube/api";
import { idOf } from "../../core/kube/contents";
import { helmRecordOf, objectsInRecord } from "../../core/kube/helm-records";
import { hasInventories, storedInventory } from "../../core/kube/inventory";
import { healthOf, whyNotReady } from "../../core/kube/readiness";
import { bare, type KubeObject, runsPods } from "../../core/manifests/object";
import { rootName, setOwner, stackOwner } from "../../core/state/names";
import type { Workspace } from "../engine/workspace";
import { setsOf } from "../operations/workloads/manifest-sets";
import type { Finding } from "./judge";

/** The API may well be closed to this machine, and the rest of the status must not wait for that. */
const apiTimeout = 5;

export function workloadFindings(
  workspace: Workspace,
  cluster: string,
  kubeconfig: string,
): Promise<Finding[]> {
  const look = async (api: KubeApi): Promise<Finding[]> => {
    if (!(await hasInventories(api))) return [];
    const findings = (await ownersIn(workspace, cluster)).map(async ({ owner, label, remedy }) => {
      const { objects = {}, releases = {} } = (await storedInventory(api, owner)) ?? {};
      const found = await Promise.all([
        ...Object.entries(objects).map(([id, { object }]) =>
          objectFindings(api, object, `${id} of ${label}`, remedy),
        ),
        ...Object.keys(releases).map((id) => releaseFindings(api, id, label, remedy)),
      ]);
      return found.flat();
    });
    return (await Promise.all(findings)).flat();
  };
  return withApi(kubeconfig, look, apiTimeout);
}

/** `pulumi destroy` leaves a stack's inventory behind, so only stacks that hold something count. */
async function ownersIn(
  workspace: Workspace,
  cluster: string,
): Promise<{ owner: string; label: string; remedy: string }[]> {
  const stacks = (await workspace.stacks())
    .filter(({ resourceCount }) => resourceCount !== 0)
    .map(({ name }) => name);
  const refresh = 'Run "pulumi up --refresh".';
  return [
    { owner: rootName, label: "the stack file", remedy: refresh },
    ...setsOf(cluster, stacks).map((set) => ({
      owner: setOwner(set),
      label: `set ${set}`,
      remedy: "Deploy the set again.",
    })),
    ...stacks.map((stack) => ({
      owner: stackOwner(stack),
      label: `stack ${stack}`,
      remedy: refresh,
    })),
  ];
}

async function objectFindings(
  api: KubeApi,
  object: KubeObject,
  subject: string,
  remedy: string,
): Promise<Finding[]> {
  const live = await api.get(object);
  // Kubernetes may clear a Job away once it has finished.
  if (!live)
    return object.kind === "Job"
      ? []
      : [{ code: "object-missing", message: `${subject} is missing. ${remedy}` }];
  if (!runsPods(live) || healthOf(live).state === "ready") return [];
  const reasons = [healthOf(live).summary, ...(await whyNotReady(api, live))];
  return [{ code: "object-not-ready", message: `${subject} is not ready: ${reasons.join("; ")}` }];
}

async function releaseFindings(
  api: KubeApi,
  id: string,
  label: string,
  remedy: string,
): Promise<Finding[]> {
  const record = await helmRecordOf(api, id, "latest");
  if (!record)
    return [{ code: "object-missing", message: `${id} of ${label} is missing. ${remedy}` }];
  if (record.info.status !== "deployed")
    return [
      {
        code: "object-not-ready",
        message: `${id} of ${label} is ${record.info.status}. Repeat its update.`,
      },
    ];
  const findings = (await objectsInRecord(api, record)).map((object) =>
    objectFindings(
      api,
      bare(object),
      `${idOf(object)} of ${id}`,
      "The release's next upgrade puts it back.",
    ),
  );
  return (await Promise.all(findings)).flat();
}
