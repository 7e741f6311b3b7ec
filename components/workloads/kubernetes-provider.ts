import type * as kubernetes from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";

export function kubernetesProvider(
  name: string,
  args: kubernetes.ProviderArgs,
  opts: pulumi.ResourceOptions,
): pulumi.ProviderResource {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only stacks that use it pay for loading it
  const { Provider } = require("@pulumi/kubernetes/provider") as typeof kubernetes;
  return new Provider(name, args, opts);
}
