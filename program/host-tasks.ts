// Updates that change no resource, and run for the sake of the stack's lock.
import * as pulumi from "@pulumi/pulumi";
import { report } from "../components/report";
import { K3spanError } from "../core/errors";
import { runHostTask } from "../core/lifecycle/host-tasks";
import { NodeShells } from "../core/lifecycle/shells";
import { withAdoption } from "../core/state/adoption";
import { combinedSpec } from "../core/state/ownership";
import { encodeRecord, recordOutput } from "../core/state/record";
import type { RequestOf } from "../core/state/request";
import { lastOutputs, openStack } from "./open-stack";

export async function workOnHosts({ task }: RequestOf<"hosts">): Promise<pulumi.Inputs> {
  const { reference, record } = await openStack(pulumi.getStack());
  if (!record) throw new K3spanError("not-found", "The cluster is not up.");
  const shells = new NodeShells(combinedSpec(record), record.memory);
  await runHostTask(shells, task, { isPreview: pulumi.runtime.isDryRun(), report });
  return lastOutputs(reference);
}

/** Before any resource, so that the hosts are protected from the moment that one could uninstall them. */
export async function recordAdoption({ adoption }: RequestOf<"adopt">): Promise<pulumi.Inputs> {
  const { reference, record } = await openStack(pulumi.getStack());
  const adopted = encodeRecord(withAdoption(record, adoption));
  return { ...(await lastOutputs(reference)), [recordOutput]: pulumi.secret(adopted) };
}
