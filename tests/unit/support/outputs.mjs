// Outputs as a user's program has them.
import * as pulumi from "@pulumi/pulumi";

/** How the engine is told of an input that is not known. */
export const unknownInput = pulumi.runtime.unknownValue;

export const unknown = () => pulumi.output(pulumi.unknown);
export const isKnown = (output) => output.isKnown;

/** An output of a resource of that name. */
export function givenBy(name, value) {
  return new pulumi.CustomResource("test:index:Source", name, { value }).value;
}
