import { parse, Scalar, stringify } from "yaml";
import { secretKeys } from "../../../core/k3s/keys";
import { mapLeaves, replaceSecrets, secretText } from "../../../core/values/secrets";
import { isTrueWord, isTypedScalar, typedKey } from "../../../core/values/typed-scalars";
import { filterEntries, mapValues } from "../../../core/objects";
import { withoutMembers } from "../../../core/spec/pools";
import type { Spec } from "../../../core/spec/schema";
import { withUnfinishedFile } from "../../../core/state/journal";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import type { StackState } from "../../engine/state";
import { withWorkspace } from "../../engine/workspace";
import { unfinishedUpgrade } from "../../status/unfinished";
import { type ClusterOptions, runningCluster } from "./clusters";

export interface ExportResult {
  readonly clusterName: string;
  /** The text of a Pulumi.CLUSTER.yaml, with its secrets encrypted for this stack. */
  readonly stackFile: string;
}

interface StackFile {
  readonly config?: Record<string, unknown>;
}

export function exportCluster(
  context: Context,
  { cluster }: ClusterOptions,
): Promise<ExportResult> {
  return withWorkspace(context, async (workspace) => {
    const { state, record } = await runningCluster(workspace, cluster);
    const spec = specToExport(state, record);
    const found = new Set<string>();
    mapSecrets(spec, (secret) => found.add(secret));
    const secrets = [...found];
    const { config = {}, ...rest } = (parse(await workspace.fileWithSecrets(cluster, secrets)) ??
      {}) as StackFile;

    const sealed = mapSecrets(spec, (secret) => config[`secret:${secrets.indexOf(secret)}`]);
    const own = Object.entries(mapLeaves(sealed, asWritten) as object)
      .filter(([key, value]) => key === "nodes" || JSON.stringify(value) !== "{}")
      .map(([key, value]) => [`k3span:${key}`, value] as const);
    const others = filterEntries(config, (_, key) => !/^(k3span|secret):/.test(key));
    const file = { ...rest, config: { ...others, ...Object.fromEntries(own) } };
    // Pulumi reads YAML 1.1, where a bare `no` or `0644` is not text.
    const style = { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;
    return { clusterName: cluster, stackFile: stringify(file, style) };
  });
}

/** A stack file's values keep only flags such as `no` as typed. */
function asWritten(leaf: unknown): unknown {
  if (!isTypedScalar(leaf)) return leaf;
  return Object.assign(new Scalar(isTrueWord(leaf[typedKey])), { source: leaf[typedKey] });
}

/** With what is unfinished, and what `upgrade --to` chose: applying the export must undo neither. */
export function specToExport(state: StackState, record: ClusterRecord): Spec {
  // Members stay their pools'.
  const spec = withoutMembers(combinedSpec(withUnfinishedFile(record, state.unfinishedWork?.file)));
  const isEdited = spec.k3s?.version !== combinedSpec(record).k3s?.version;
  const chosen = isEdited ? undefined : record.memory.version.upgradedTo;
  const version = unfinishedUpgrade(state)?.to ?? chosen;
  return version === undefined ? spec : { ...spec, k3s: { ...spec.k3s, version } };
}

/** These hold the user's own words as keys, so a key's name says nothing there. */
const plainMaps = new Set(["labels", "tags"]);

function isSecret(key: string, parent: string): boolean {
  if (plainMaps.has(parent)) return false;
  return (
    secretKeys.has(key) ||
    (parent === "proxy" && key === "url") ||
    (parent === "files" && (key === "content" || key === "base64")) ||
    /^(key|passphrase|auth|cloudInit)$|(password|token|secret|(secret|access|api|auth)Key)$/i.test(
      key,
    )
  );
}

/** A copy of a spec with `change` applied to each secret. */
export function mapSecrets(
  value: unknown,
  change: (secret: string) => unknown,
  key = "",
  parent = "",
): unknown {
  // Their secrets are marked, and their keys are the user's own words.
  if (parent === "" ? key === "secrets" : key === "values" || key === "patches")
    return replaceSecrets(value, (secret) => change(secretText(secret)));
  if (Array.isArray(value)) return value.map((item) => mapSecrets(item, change, key, parent));
  if (value instanceof Object) {
    return mapValues(value as Record<string, unknown>, (item, name) =>
      mapSecrets(item, change, name, key),
    );
  }
  return typeof value === "string" && isSecret(key, parent) ? change(value) : value;
}
