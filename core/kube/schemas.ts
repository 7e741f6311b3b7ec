// Finds each object's schema, among the set's own CRDs or in the cluster.
import type { Problem } from "../errors";
import { fieldOf } from "../objects";
import { definedKind, groupKind, groupOf, isCustom, type KubeObject } from "../manifests/object";
import { type CheckOptions, type Schema, schemaProblems } from "../manifests/schema-check";
import type { Manifest } from "../manifests/workload-set";
import { isLateKind } from "./addons";
import type { KubeApi } from "./api";

interface OpenApi {
  readonly components?: { readonly schemas?: Record<string, KindSchema> };
}

interface KindSchema extends Schema {
  readonly "x-kubernetes-group-version-kind"?: readonly { group: string; kind: string }[];
}

interface CrdVersion {
  readonly name: string;
  readonly served?: boolean;
  readonly schema?: { readonly openAPIV3Schema?: Schema };
}

type Found = Pick<CheckOptions, "definitions"> & { readonly schema: Schema };

export class Schemas {
  private readonly crds: ReadonlyMap<string | undefined, KubeObject>;
  private readonly documents = new Map<string, Promise<OpenApi | undefined>>();

  constructor(
    private readonly api: KubeApi,
    manifests: readonly Manifest[],
  ) {
    this.crds = new Map(manifests.map(({ object }) => [definedKind(object), object]));
  }

  /** Undefined when neither the set nor the cluster has the object's kind in that version. */
  async problems(
    { id, object, source }: Manifest,
    isPartial: boolean,
  ): Promise<Problem[] | undefined> {
    const crd = this.crds.get(groupKind(object));
    const found = crd ? ownSchema(crd, object) : await this.clusterSchema(object);
    if (!found) return undefined;
    const options = { ...found, fillsDefaults: isCustom(object), isPartial };
    return schemaProblems(object, found.schema, options).map(({ path, message }) => ({
      path: source,
      message: `${id}: ${path} ${message}`,
    }));
  }

  private async clusterSchema(object: KubeObject): Promise<Found | undefined> {
    const { apiVersion, kind } = object;
    if (!(await this.api.resourceOf(object))) return undefined;
    const document = this.documents.get(apiVersion) ?? this.api.schemas<OpenApi>(apiVersion);
    this.documents.set(apiVersion, document);
    const definitions = (await document)?.components?.schemas ?? {};
    const schema = Object.values(definitions).find((it) =>
      it["x-kubernetes-group-version-kind"]?.some(
        (one) => one.kind === kind && one.group === groupOf(object),
      ),
    );
    return { definitions, schema: schema ?? {} };
  }
}

function ownSchema(crd: KubeObject, { apiVersion }: KubeObject): Found | undefined {
  const versions = fieldOf<CrdVersion[]>(crd, "spec", "versions") ?? [];
  const version = versions.find(({ name, served }) => served && apiVersion.endsWith(`/${name}`));
  return version && { schema: version.schema?.openAPIV3Schema ?? {} };
}

export function unknownKind({ object, source }: Manifest): Problem {
  const advice = isCustom(object)
    ? "Add its CRD or the release that brings it; if an operator installs it later, set validate: false"
    : "Check the spelling, and that this release of Kubernetes serves that version";
  const ofK3s = isLateKind(object)
    ? "k3s has brought no such kind: check its spelling, and what the servers disable. "
    : "";
  return {
    path: source,
    message: `the cluster has no kind ${object.kind} in ${object.apiVersion}. ${ofK3s}${advice}`,
  };
}
