// Ties a planned node, whose values are plain, back to the Outputs that they came from.
import * as pulumi from "@pulumi/pulumi";
import { fieldOf, mapValues } from "../../core/objects";
import { isCloudNode, type PlannedNode, plannedNodes } from "../../core/spec/plan";
import type { Spec } from "../../core/spec/schema";
import { unknownText } from "../sdk-internals";
import type { Machine } from "../nodes/machine";
import type { OwnMachines } from "./own-machines";
import type { Path } from "./places";
import { type Resolved, type SpecInputs, startsWith } from "./spec-inputs";

/** Known once some Outputs are, and dependent on their resources. */
export type Source = pulumi.Output<void> | undefined;

export interface NodeInputs {
  readonly host?: Source;
  readonly privateAddress?: Source;
  readonly publicAddress?: Source;
  /** Its own login, and the cluster's. */
  readonly login?: Source;
  /** Its settings on a cloud. */
  readonly settings?: Source;
  /** Whether its SSH key is a stand-in. */
  readonly keyIsUnknown?: boolean;
  /** What its Site is given in the place of the settings that a preview does not know. */
  readonly unknownSettings?: Readonly<Record<string, unknown>>;
  /** The program's own. */
  readonly machine?: Machine | undefined;
}

/** A symbol, so that it passes from a spec's node to every plan made of it, and into nothing that is stored. */
const inputsKey = Symbol("inputs");

export function inputsOf(plan: PlannedNode & { readonly [inputsKey]?: NodeInputs }): NodeInputs {
  return plan[inputsKey] ?? {};
}

/** The same spec, with nodes that `inputsOf` knows. */
export function withInputs(
  spec: Spec,
  inputs: SpecInputs,
  resolved: Resolved,
  machines: OwnMachines["machines"],
): Spec {
  if (!spec.nodes || (inputs.isEmpty && machines.size === 0)) return spec;
  const plans = new Map(plannedNodes(spec).map((plan) => [plan.name, plan]));
  const nodes = mapValues(spec.nodes, (node, name) => ({
    ...node,
    [inputsKey]: {
      ...sourcesOf(plans.get(name) as PlannedNode, inputs, resolved),
      machine: machines.get(name),
    },
  }));
  return { ...spec, nodes };
}

function sourcesOf(plan: PlannedNode, inputs: SpecInputs, { args, unknown }: Resolved): NodeInputs {
  const isMember = fieldOf(args, "nodes", plan.name) === undefined;
  const node = ["nodes", isMember ? plan.name.replace(/-\d+$/, "") : plan.name];
  /** Where a key comes from: the node, or else the defaults. */
  const origin = (defaults: Path, ...key: string[]): Path => [
    ...(fieldOf(args, ...node, ...key) === undefined ? defaults : node),
    ...key,
  ];
  const isUnknown = (at: Path): boolean => unknown.some((path) => startsWith(path, at));

  const settings = isCloudNode(plan) ? plan.settings : {};
  const origins = mapValues(settings, (_, key) => origin(["clouds", plan.cloud], key));
  const unknownSettings = Object.entries(origins)
    // No Site acts on a changed cloud-init, and libvirt's reads it as text.
    .filter(([key, path]) => key !== "cloudInit" && isUnknown(path))
    .map(([key]): [string, unknown] => [
      key,
      Array.isArray(settings[key]) ? [unknownText] : unknownText,
    ]);
  return {
    host: inputs.under([...node, "host"]),
    privateAddress: inputs.under([...node, "privateAddress"]),
    publicAddress: inputs.under([...node, "publicAddress"]),
    login: inputs.under(...Object.keys(plan.ssh).map((key) => origin([], "ssh", key))),
    settings: inputs.under(...Object.values(origins)),
    keyIsUnknown: isUnknown(origin([], "ssh", "key")),
    unknownSettings: Object.fromEntries(unknownSettings),
  };
}

/** The value, unknown while its source is. What is absent stays so, since that decides things too. */
export function from<T>(
  source: Source,
  value: T,
): T | pulumi.Output<NonNullable<pulumi.Unwrap<T>>> {
  if (!source || value === undefined) return value;
  return source.apply(() => value) as unknown as pulumi.Output<NonNullable<pulumi.Unwrap<T>>>;
}

/** For `dependsOn`: the resources behind a source. */
export function resourcesOf(
  source: pulumi.Output<unknown> | undefined,
): pulumi.Input<pulumi.Resource[]> {
  return source?.apply<pulumi.Resource[]>(() => []) ?? [];
}
