import { randomUUID } from "node:crypto";
import type * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { descriptionOf, valuesOf } from "../../core/manifests/releases";
import { replaceSecrets } from "../../core/values/secrets";
import type { Release } from "../../core/manifests/workload-set";
import { objectResourceName } from "../../core/state/names";
import { stablePathTo } from "./chart-links";

/** A real Helm release, with its hooks, that `helm list` shows. */
export function helmRelease(
  prefix: string,
  release: Release,
  { isInterrupted }: { readonly isInterrupted: boolean },
  opts: pulumi.CustomResourceOptions,
): pulumi.CustomResource {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only stacks with releases pay for loading it
  const helm = require("@pulumi/kubernetes/helm/v3/release") as typeof kubernetes.helm.v3;
  const { id, name, namespace, chart, chartDigest, version, repo, username, password } = release;
  return new helm.Release(
    objectResourceName(prefix, id),
    {
      name,
      namespace,
      chart: chartDigest ? stablePathTo(chart, chartDigest) : chart,
      version,
      repositoryOpts: { repo, username, password: password && pulumi.secret(password) },
      valueYamlFiles: release.valuesFiles?.map((file) => new pulumi.asset.FileAsset(file)),
      values: replaceSecrets(release.values ?? {}, pulumi.secret),
      // Given no values at all, Helm would keep those of the last revision.
      resetValues: Object.keys(valuesOf(release)).length === 0 || undefined,
      description: descriptionOf(release),
      // The provider's names for Helm's --no-hooks, in an install and in an upgrade.
      disableWebhooks: release.hooks === false,
      disableCRDHooks: release.hooks === false || undefined,
      skipAwait: true,
      timeout: release.timeout,
      maxHistory: 10,
      // Helm reads it only to verify. A new one makes an upgrade, also if the values were put back.
      keyring: isInterrupted ? randomUUID() : undefined,
    },
    { ...opts, ignoreChanges: isInterrupted ? [] : ["keyring"] },
  );
}

/** The chart's documents, from the Helm that is built into the provider. It changes nothing. */
export async function renderChart(
  release: Release,
  provider: pulumi.ProviderResource,
  apiVersions?: readonly string[],
): Promise<unknown[]> {
  const { name, namespace, chart, version, repo, username, password, chartDigest } = release;
  // The provider looks for the fetched chart under the last part of its name, which a tag would spoil.
  const [, untagged = chart, tag = version] = /^(oci:\/\/.+\/[^:@/]+):([^/]+)$/.exec(chart) ?? [];
  const source = chartDigest
    ? { path: chart }
    : { chart: untagged, version: tag, fetch_opts: { repo, username, password } };
  const jsonOpts = JSON.stringify({
    ...source,
    release_name: name,
    namespace,
    values: valuesOf(release),
    skip_crd_rendering: true,
    api_versions: apiVersions,
  });
  const { result = [] } = (await pulumi.runtime.invoke(
    "kubernetes:helm:template",
    { jsonOpts },
    { provider },
  )) as { result?: unknown[] };
  return result;
}
