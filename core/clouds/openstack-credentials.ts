import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export function missingOpenStackCredentials(
  cloudName: string | undefined,
  env: NodeJS.ProcessEnv,
): string | undefined {
  const named = cloudName ?? env.OS_CLOUD;
  if (named) {
    return cloudsFiles(env).some(existsSync)
      ? undefined
      : `the cloud "${named}" needs a clouds.yaml. Put one in ~/.config/openstack, or set OS_CLIENT_CONFIG_FILE`;
  }
  const secret =
    env.OS_PASSWORD || env.OS_APPLICATION_CREDENTIAL_SECRET || env.OS_TOKEN || env.OS_AUTH_TOKEN;
  return env.OS_AUTH_URL && secret
    ? undefined
    : "no credentials. Set OS_AUTH_URL and the rest of your project's openrc file, or name a cloud from clouds.yaml in cloudName or OS_CLOUD";
}

function cloudsFiles(env: NodeJS.ProcessEnv): string[] {
  const folders = [".", join(env.HOME ?? homedir(), ".config/openstack"), "/etc/openstack"];
  return [
    env.OS_CLIENT_CONFIG_FILE ?? "",
    ...folders.flatMap((folder) => [join(folder, "clouds.yaml"), join(folder, "clouds.yml")]),
  ];
}
