import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Whether any source of AWS's credential chain is there. It contacts nothing. */
export function mayHaveAwsCredentials(env: NodeJS.ProcessEnv): boolean {
  return Boolean(
    (env.AWS_ACCESS_KEY_ID && env.AWS_SECRET_ACCESS_KEY) ||
    env.AWS_WEB_IDENTITY_TOKEN_FILE ||
    env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI ||
    env.AWS_CONTAINER_CREDENTIALS_FULL_URI ||
    hasAwsProfiles(env) ||
    mayHaveInstanceRole(env),
  );
}

export function hasAwsProfiles(env: NodeJS.ProcessEnv): boolean {
  const folder = join(env.HOME ?? homedir(), ".aws");
  return [
    env.AWS_SHARED_CREDENTIALS_FILE ?? join(folder, "credentials"),
    env.AWS_CONFIG_FILE ?? join(folder, "config"),
  ].some(existsSync);
}

function mayHaveInstanceRole(env: NodeJS.ProcessEnv): boolean {
  const disabled = env.AWS_EC2_METADATA_DISABLED?.toLowerCase();
  if (disabled) return disabled !== "true";
  try {
    return /Amazon EC2|Xen/.test(readFileSync("/sys/class/dmi/id/sys_vendor", "utf8"));
  } catch {
    return false;
  }
}
