import type * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { replaceSecrets } from "../core/manifests/values";
import type { Release } from "../core/manifests/workload-set";
import { objectResourceName } from "../core/stack/names";

/** A real Helm release, with its hooks, that `helm list` shows. */
export function helmRelease(
  prefix: string,
  release: Release,
  opts: pulumi.CustomResourceOptions,
): pulumi.CustomResource {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only stacks with releases pay for loading it
  const helm = require("@pulumi/kubernetes/helm/v3/release") as typeof kubernetes.helm.v3;
  const { id, name, namespace, chart, version, repo, username, password, chartDigest } = release;
  return new helm.Release(
    objectResourceName(prefix, id),
    {
      name,
      namespace,
      chart,
      version,
      repositoryOpts: { repo, username, password: password && pulumi.secret(password) },
      valueYamlFiles: release.valuesFiles?.map((file) => new pulumi.asset.FileAsset(file)),
      values: replaceSecrets(release.values ?? {}, pulumi.secret),
      // So that a null in a values file drops a default, as it does with Helm.
      allowNullValues: true,
      description: chartDigest && `Local chart ${chartDigest}`,
      // The provider's name for Helm's --no-hooks.
      disableWebhooks: release.hooks === false,
      skipAwait: true,
      timeout: release.timeout,
      maxHistory: 10,
    },
    opts,
  );
}
