import * as pulumi from "@pulumi/pulumi";
import { describeEvent, encodeEvent, type LifecycleEvent } from "../core/lifecycle/events";
import { requestVariable } from "../core/state/request";

/** Tells of a plan or a step, under the resource that it concerns. */
export function report(event: LifecycleEvent, resource?: pulumi.Resource): void {
  if (process.env[requestVariable]) void pulumi.log.info(encodeEvent(event), resource);
  else if (event.kind === "skipped") void pulumi.log.warn(describeEvent(event), resource);
  // A step shows as the resource's status, and is left out of the closing summary.
  else void pulumi.log.info(describeEvent(event), resource, undefined, event.kind === "step");
}
