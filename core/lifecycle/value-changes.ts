// A node's settings from old to new, fit to be shown.
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { maskSecrets } from "../errors";
import { decodeFiles, decodePackages } from "../host/provisions";
import { configText, tokenPassword } from "../k3s/config";
import { secretKeys } from "../k3s/keys";
import type { K3sConfig } from "../k3s/types";
import type { NodeChange, ServiceState } from "./node-change";
import type { ValueChange } from "./node-plan";

const mask = "[secret]";
/** In a list such as `kube-apiserver-arg`, or a URL. */
const credentials = /(?<=^[^=]*(?:token|secret|password)[^=]*=).+|(?<=:\/\/)[^/]+(?=@)/i;

export function valueChanges({ before, after, isConfigUnknown }: NodeChange): ValueChange[] {
  if (!before) return [];
  if (isConfigUnknown) return [{ path: "config", after: "addresses that are not known yet" }];
  const [was, wanted] = [configOf(before), configOf(after)];
  const secrets = [before, after].flatMap((state) => state.secrets.split("\n"));
  const shown = (key: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item) => shown(key, item));
    if (value !== undefined && secretKeys.has(key)) return mask;
    // A whole value or a part of it can be one of the secrets.
    return typeof value === "string"
      ? maskSecrets(value, secrets).replace(credentials, mask)
      : value;
  };
  const config = Object.keys({ ...was, ...wanted })
    .sort()
    .filter((key) => !isDeepStrictEqual(was[key], wanted[key]))
    .map((key) => ({
      path: `config.${key}`,
      before: shown(key, was[key]),
      after: shown(key, wanted[key]),
    }));

  // Both hold passwords.
  const hidden = (path: string, key: "registries" | "environment"): ValueChange[] =>
    before[key] === after[key]
      ? []
      : [{ path, before: before[key] ? mask : undefined, after: after[key] ? mask : undefined }];
  return [
    ...config,
    ...hidden("registries", "registries"),
    ...hidden("proxy", "environment"),
    ...fileChanges(before, after),
    ...(before.vip === after.vip
      ? []
      : [{ path: "apiVip", before: before.vip || undefined, after: after.vip || undefined }]),
    ...(before.packages === after.packages
      ? []
      : [
          {
            path: "packages",
            before: decodePackages(before.packages),
            after: decodePackages(after.packages),
          },
        ]),
  ];
}

/** Any file may be a secret. */
function fileChanges(before: ServiceState, after: ServiceState): ValueChange[] {
  const [was, wanted] = [decodeFiles(before.files), decodeFiles(after.files)];
  return [...new Set([...was.keys(), ...wanted.keys()])]
    .sort()
    .filter((path) => was.get(path) !== wanted.get(path))
    .map((path) => ({
      path: `files.${path}`,
      before: was.has(path) ? mask : undefined,
      after: wanted.has(path) ? mask : undefined,
    }));
}

/** The password that the node joins with, or that the bootstrap server founded the cluster with. */
export function tokenOf(state: ServiceState): string {
  return tokenPassword(configText(configOf(state), "token") ?? "");
}

export function configOf({ config }: ServiceState): K3sConfig {
  return (parse(config) ?? {}) as K3sConfig;
}
