import { statSync } from "node:fs";
import { uptime } from "node:os";
import * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../core/errors";
import { processStatus } from "../core/process-status";
import { combinedSpec } from "../core/state/ownership";
import type { ClusterRecord, DesiredSpec } from "../core/state/record";
import { requestVariable } from "../core/state/request";
import { stackFileName } from "./stack-config";

/** With --yes, this is all that shows a node's removal before it happens. */
export async function announceRemovals(
  last: ClusterRecord | undefined,
  wanted: DesiredSpec,
): Promise<void> {
  const { nodes = {} } = combinedSpec(wanted);
  const leaving = Object.keys(last?.memory.nodes ?? {}).filter((it) => !Object.hasOwn(nodes, it));
  if (leaving.length === 0) return;
  // The k3span command has checked the original, and gives Pulumi a copy.
  if (!process.env[requestVariable] && wasRewrittenByPulumi(stackFileName())) {
    throw new K3spanError(
      "refused",
      `${stackFileName()} does not list ${leaving.join(", ")}, and Pulumi has just rewritten that file, which ` +
        "deletes any line that had slipped to column 0. Put back what is missing, or run this again to remove it.",
    );
  }
  const verb = pulumi.runtime.isDryRun() ? "would remove" : "removes";
  await pulumi.log.warn(
    `This update ${verb} ${leaving.join(", ")}, which the stack file no longer lists.`,
  );
}

/** It adds its salt to a file that has none, before the program can check the layout. */
function wasRewrittenByPulumi(file: string): boolean {
  let engine = processStatus(process.ppid);
  while (engine && engine.name !== "pulumi") engine = processStatus(engine.parent);
  if (!engine) return false;
  const engineAgeMs = uptime() * 1000 - engine.startTicks * 10;
  const fileAgeMs = Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  // Both clocks are coarse, and a script may write the file just before it starts Pulumi.
  return fileAgeMs > 0 && fileAgeMs < engineAgeMs - 50;
}
