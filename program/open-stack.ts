import * as pulumi from "@pulumi/pulumi";
import { type ClusterRecord, decodeRecord, recordOutput } from "../core/stack/record";

/** A reference to the running stack gives the outputs of its last update. */
export async function openStack(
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
