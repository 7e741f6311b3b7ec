// The Outputs and promises among a Cluster's arguments, and the plain arguments that they come to.
import * as pulumi from "@pulumi/pulumi";
import { type Problem, problemsError } from "../../core/errors";
import { fieldOf, isJsonObject, type JsonObject, mapValues } from "../../core/objects";
import { asSecrets } from "../../core/values/secrets";
import { valueIfKnown } from "../known-values";
import { cloudOf, type Path, type Place, placeAt } from "./places";

interface Found {
  readonly path: Path;
  readonly place: Place;
  readonly output: pulumi.Output<unknown>;
}

export interface Resolved {
  /** With stand-ins for what is unknown. */
  readonly args: JsonObject;
  /** Where a preview does not know the value. In an update, nowhere. */
  readonly unknown: readonly Path[];
}

/** The key that names a cloud's network, and so its Site's resources unless `site` does. */
const networkKeys: Readonly<Record<string, string>> = { aws: "vpc", openstack: "network" };

export function isInput(value: unknown): boolean {
  return pulumi.Output.isInstance(value) || value instanceof Promise;
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((key, index) => path[index] === key);
}

/** For arguments that are no part of the spec. */
export function refuseInputs(args: JsonObject): void {
  const paths = Object.keys(args).filter((key) => isInput(args[key]));
  refuse(paths.map((path) => ({ path, message: "must be plain, not an Output or a promise" })));
}

export class SpecInputs {
  /** The arguments with a stand-in for every Input, which shows their shape at once. */
  readonly outline: JsonObject;
  private readonly found: Found[] = [];

  /** Throws if an Input stands where a value must be plain. */
  constructor(private readonly args: JsonObject) {
    const problems: Problem[] = [];
    this.outline = mapInputs(args, (input, path) => {
      const place = placeAt(path, args);
      const message = isInput(input)
        ? mustBePlain
        : "is a resource. Give one of its outputs, such as its id";
      if (place && isInput(input)) this.found.push({ path, place, output: pulumi.output(input) });
      else problems.push({ path: path.join("."), message });
      return place?.standIn;
    });
    refuse(problems.length > 0 ? problems : this.unnamedSites());
  }

  get isEmpty(): boolean {
    return this.found.length === 0;
  }

  /**
   * Known once the Inputs under these paths are, and dependent on their resources; undefined where
   * there are none. It has none of their values, and is no secret.
   */
  under(...prefixes: Path[]): pulumi.Output<void> | undefined {
    const outputs = this.found
      .filter(({ path }) => prefixes.some((prefix) => startsWith(path, prefix)))
      .map(({ output }) => output);
    if (outputs.length === 0) return undefined;
    return pulumi.unsecret(pulumi.all(outputs).apply(() => undefined));
  }

  async resolve(): Promise<Resolved> {
    const unknown: Path[] = [];
    const problems: Problem[] = [];
    const valueOf = async ({ path, place, output }: Found): Promise<[string, unknown]> => {
      // Wrapped, since an Output may be known to be undefined.
      const known = await valueIfKnown(output.apply((value) => ({ value })));
      const isSecret = await pulumi.isSecret(output);
      const fault = faultOf(place, { isKnown: known !== undefined, isSecret });
      if (fault) problems.push({ path: path.join("."), message: fault });
      if (!known) unknown.push(path);
      const value = known ? known.value : place.standIn;
      return [
        JSON.stringify(path),
        isSecret && place.secret === "marked" ? asSecrets(value) : value,
      ];
    };
    const values = new Map(await Promise.all(this.found.map(valueOf)));
    refuse(problems);
    return { args: mapInputs(this.args, (_, path) => values.get(JSON.stringify(path))), unknown };
  }

  private unnamedSites(): Problem[] {
    const { args } = this;
    return Object.keys(isJsonObject(args.nodes) ? args.nodes : {}).flatMap((node) => {
      const cloud = cloudOf(args, node);
      const pathOf = (key: string): Path =>
        fieldOf(args, "nodes", node, key) === undefined
          ? ["clouds", cloud, key]
          : ["nodes", node, key];
      const network = pathOf(networkKeys[cloud] ?? "");
      if (!isInput(fieldOf(args, ...network)) || fieldOf(args, ...pathOf("site"))) return [];
      return {
        path: network.join("."),
        message:
          'is an Output, so resources cannot be named after it. Give a plain name beside it, such as site: "prod"',
      };
    });
  }
}

const mustBePlain =
  "must be plain, not an Output or a promise, since it decides which resources exist. " +
  "Logins, tokens, addresses and cloud ids may be Outputs, each by itself";

function faultOf(place: Place, value: { isKnown: boolean; isSecret: boolean }): string | undefined {
  if (value.isSecret && !place.secret)
    return "is a secret, and plans, outputs or errors would show it. If they may, pass it through pulumi.unsecret()";
  // A stand-in must never reach a host, and to register nothing could delete the cluster.
  if (!value.isKnown && !pulumi.runtime.isDryRun())
    return "has no value, as this update skipped or failed the resource that gives it. Update that one too";
  return undefined;
}

function refuse(problems: readonly Problem[]): void {
  if (problems.length > 0)
    throw problemsError("invalid-input", "The config is not valid", problems);
}

/** A copy with `change` applied to each Input, and to each resource that was given for one. */
function mapInputs(args: JsonObject, change: (input: unknown, path: Path) => unknown): JsonObject {
  const visit = (value: unknown, path: Path, holders: readonly unknown[]): unknown => {
    if (isInput(value) || pulumi.Resource.isInstance(value)) return change(value, path);
    // The spec's own check reports a cycle.
    if (holders.includes(value) || value instanceof Date) return value;
    const inner = (item: unknown, key: string | number): unknown =>
      visit(item, [...path, String(key)], [...holders, value]);
    if (Array.isArray(value)) return value.map(inner);
    return isJsonObject(value) ? mapValues(value, inner) : value;
  };
  return visit(args, [], []) as JsonObject;
}
