// cluster-builder's environment: Terraform variables for the clouds, and logins for registries.
import { K3spanError } from "../../core/errors";

type Names = Readonly<Record<string, string>>;

const awsKeys: Names = {
  AWS_ACCESS_KEY_ID: "aws_access_key",
  AWS_SECRET_ACCESS_KEY: "aws_secret_key",
};
const openStackPlace: Names = {
  OS_AUTH_URL: "openstack_auth_url",
  OS_REGION_NAME: "openstack_region",
};
const openStackLogins: Readonly<Record<string, Names>> = {
  appcreds: {
    OS_APPLICATION_CREDENTIAL_ID: "openstack_application_credential_id",
    OS_APPLICATION_CREDENTIAL_SECRET: "openstack_application_credential_secret",
  },
  userpass: {
    OS_USERNAME: "openstack_user_name",
    OS_PASSWORD: "openstack_password",
    OS_PROJECT_ID: "openstack_project_id",
    OS_USER_DOMAIN_NAME: "openstack_user_domain_name",
  },
};

/** The providers' own variables, from `TF_VAR_*`. A login that has its own already is left whole. */
export function cloudCredentials(env: NodeJS.ProcessEnv): Record<string, string> {
  const translate = (names: Names, unless: readonly string[]): [string, string][] =>
    unless.some((name) => env[name])
      ? []
      : Object.entries(names).flatMap(([name, variable]) => {
          const value = env[`TF_VAR_${variable}`];
          return value ? [[name, value]] : [];
        });
  const method =
    env.TF_VAR_openstack_auth_method?.trim().toLowerCase() ||
    (env.TF_VAR_openstack_application_credential_id ? "appcreds" : "userpass");
  const login = openStackLogins[method];
  if (!login) {
    throw new K3spanError(
      "invalid-input",
      `TF_VAR_openstack_auth_method: "${method}" is not one of appcreds, userpass.`,
    );
  }
  return Object.fromEntries([
    ...translate(awsKeys, ["AWS_ACCESS_KEY_ID"]),
    ...translate({ AWS_REGION: "aws_region" }, ["AWS_REGION"]),
    ...translate({ ...openStackPlace, ...login }, ["OS_AUTH_URL", "OS_CLOUD"]),
  ]);
}

/** The logins of `DOCKER_REGISTRIES`, `DOCKER_USERNAMES` and `DOCKER_PASSWORDS`, each a list with commas. */
export function registriesFromEnv(
  env: NodeJS.ProcessEnv,
): Record<"registry" | "username" | "password", string>[] {
  const [registries = [], users = [], passwords = []] = [
    "REGISTRIES",
    "USERNAMES",
    "PASSWORDS",
  ].map((name) => (env[`DOCKER_${name}`] ? env[`DOCKER_${name}`]?.split(",") : []));
  if (
    registries.length === 0 ||
    users.length !== registries.length ||
    passwords.length !== registries.length
  ) {
    throw new K3spanError(
      "invalid-input",
      "DOCKER_REGISTRIES, DOCKER_USERNAMES and DOCKER_PASSWORDS must each list one entry for every registry, " +
        `separated by commas. They list ${registries.length}, ${users.length} and ${passwords.length}.`,
    );
  }
  return registries.map((registry, index) => ({
    registry: registry.trim(),
    username: users[index]?.trim() ?? "",
    password: passwords[index] ?? "",
  }));
}
