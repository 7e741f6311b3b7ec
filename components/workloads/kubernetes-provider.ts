import type * as kubernetes from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { secretWithoutDependencies } from "../known-values";

export function kubernetesProvider(
  name: string,
  args: kubernetes.ProviderArgs,
  opts: pulumi.ResourceOptions,
): pulumi.ProviderResource {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only stacks that use it pay for loading it
  const { Provider } = require("@pulumi/kubernetes/provider") as typeof kubernetes;
  return new Provider(name, args, opts);
}

export function workloadsProvider(
  name: string,
  { kubeconfig, clusterId }: Readonly<Record<"kubeconfig" | "clusterId", pulumi.Input<string>>>,
  parent: pulumi.Resource,
): pulumi.ProviderResource {
  return kubernetesProvider(
    name,
    {
      // Without its dependencies, which would keep a request from removing the server that gave it.
      kubeconfig: secretWithoutDependencies(kubeconfig),
      clusterIdentifier: clusterId,
      // Objects that exist are changed in place, as kubectl would.
      upsertExistingObjects: true,
      enableConfigMapMutable: true,
      enableSecretMutable: true,
    },
    { parent },
  );
}
