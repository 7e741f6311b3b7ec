import { z } from "zod";
import { parse } from "../../../core/spec/parse";
import * as value from "../../../core/values/schemas";
import { namespace as namespaceSchema, workloadsSchema } from "../../../core/spec/workload-schemas";
import { registriesFromEnv } from "../../compat/environment";
import type { Context } from "../../context";
import { deploySet } from "./deploy-set";
import type { SetOptions, SetResult } from "./manifest-sets";

const registrySchema = z.strictObject({
  registry: value.text,
  username: value.text,
  password: value.text,
});

const optionsSchema = z.object({
  namespace: namespaceSchema,
  registries: z.array(registrySchema).min(1, "must name at least one registry"),
});

export type RegistryLogin = z.infer<typeof registrySchema>;

export interface RegistrySecretsOptions extends SetOptions {
  /** @default those of DOCKER_REGISTRIES, DOCKER_USERNAMES and DOCKER_PASSWORDS */
  readonly registries?: readonly RegistryLogin[] | undefined;
  /** It must exist. @default "default" */
  readonly namespace?: string | undefined;
}

export interface RegistrySecretsResult extends SetResult {
  /** For `imagePullSecrets`: `regcred-0` and so on, in the order of the registries. */
  readonly secrets: string[];
}

export async function createRegistrySecrets(
  context: Context,
  options: RegistrySecretsOptions,
): Promise<RegistrySecretsResult> {
  const given = {
    namespace: options.namespace ?? "default",
    registries: options.registries ?? registriesFromEnv({ ...process.env, ...context.env }),
  };
  const { namespace, registries } = parse(optionsSchema, given, "The registry secrets");
  const secrets = Object.fromEntries(
    registries.map((login, index) => [`regcred-${index}`, pullSecret(namespace, login)]),
  );
  const spec = parse(workloadsSchema, { secrets }, "The registry secrets");
  const name = `regcred-${namespace}`.slice(0, 63);
  const result = await deploySet(context, options, name, spec, process.cwd());
  return { ...result, secrets: Object.keys(secrets) };
}

function pullSecret(namespace: string, { registry, username, password }: RegistryLogin): object {
  const auth = Buffer.from(`${username}:${password}`).toString("base64");
  const config = JSON.stringify({ auths: { [registry]: { username, password, auth } } });
  return {
    namespace,
    type: "kubernetes.io/dockerconfigjson",
    data: { ".dockerconfigjson": config },
  };
}
