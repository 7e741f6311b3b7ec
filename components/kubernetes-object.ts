import * as pulumi from "@pulumi/pulumi";
import type { KubeObject, Manifest } from "../core/manifests/object";
import { runsPods } from "../core/manifests/order";
import { ownerAnnotation } from "../core/manifests/ownership";
import { objectResourceName } from "../core/stack/names";

const usualVersions = ["v1", "v2", "v3"].flatMap((major) =>
  ["", "alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3"].map((stage) => major + stage),
);

/** One object of any kind, named by its identity. With no `owner`, it is never deleted. */
export class KubernetesObject extends pulumi.CustomResource {
  constructor(
    prefix: string,
    { id, object, wait }: Manifest,
    owner: string | undefined,
    opts: pulumi.CustomResourceOptions,
  ) {
    const [version = "", group = "core"] = object.apiVersion.split("/").reverse();
    const typeAt = (apiVersion: string): string =>
      `kubernetes:${group}/${apiVersion}:${object.kind}`;
    const annotations = {
      // Only pods are waited for: a Service or a claim may not be ready until they run.
      ...(wait && runsPods(object) ? {} : { "pulumi.com/skipAwait": "true" }),
      "pulumi.com/patchForce": "true",
      ...object.metadata.annotations,
      ...(owner ? { [ownerAnnotation]: owner } : {}),
    };
    const secretFields = secretFieldsOf(object);
    const inputs = {
      ...object,
      ...Object.fromEntries(secretFields.map((field) => [field, pulumi.secret(object[field])])),
      metadata: { ...object.metadata, annotations },
    };
    super(typeAt(version), objectResourceName(prefix, id), inputs, {
      ...opts,
      retainOnDelete: owner === undefined,
      additionalSecretOutputs: secretFields.length > 0 ? ["data", "stringData"] : [],
      // A type holds the API version, and a move to another one must not delete the object.
      aliases:
        group === "core"
          ? []
          : usualVersions
              .filter((other) => other !== version)
              .map((other) => ({ type: typeAt(other) })),
    });
  }
}

function secretFieldsOf(object: KubeObject): string[] {
  const isSecret = object.apiVersion === "v1" && object.kind === "Secret";
  return isSecret ? ["data", "stringData"].filter((field) => object[field]) : [];
}
