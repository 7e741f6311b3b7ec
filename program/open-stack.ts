import * as pulumi from "@pulumi/pulumi";
import { promiseOf } from "../components/known-values";
import { type ClusterRecord, decodeRecord, recordOutput } from "../core/state/record";

/** A reference to the running stack gives the outputs of its last update. */
export async function openStack(
  stack: string,
  resourceName = "cluster",
): Promise<{ reference: pulumi.StackReference; record?: ClusterRecord }> {
  const name = stack.includes("/")
    ? stack
    : `${pulumi.getOrganization()}/${pulumi.getProject()}/${stack}`;
  const reference = new pulumi.StackReference(resourceName, { name });
  return {
    reference,
    record: decodeRecord(await outputOf(reference, recordOutput), `stack ${stack}`),
  };
}

/** Whether or not it is a secret. */
export async function outputOf(reference: pulumi.StackReference, name: string): Promise<unknown> {
  const details = await reference.getOutputDetails(name);
  return (details.secretValue ?? details.value) as unknown;
}

/** For an update that gives them again. */
export async function lastOutputs(reference: pulumi.StackReference): Promise<pulumi.Inputs> {
  const names = Object.keys(await promiseOf(reference.outputs));
  return Object.fromEntries(names.map((name) => [name, reference.getOutput(name)]));
}
