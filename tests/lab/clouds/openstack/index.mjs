// Stands in for @pulumi/openstack 3, with only the inputs that version 5 has too.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { refuseIf } from "../core/inputs.mjs";
import * as balancer from "./balancer.mjs";
import * as compute from "./compute.mjs";
import { furnish } from "./furnish.mjs";
import { lookups } from "./lookups.mjs";
import * as network from "./network.mjs";
import * as security from "./security.mjs";

export const openstack = {
  name: "openstack",
  defaultRegion: "RegionOne",
  types: [network, security, compute, balancer].flatMap(Object.values).filter(({ token }) => token),
  lookups,
  furnish,
  newId: () => randomUUID(),

  userOf: (config, env) => config.userName ?? env.OS_USERNAME,

  /** Takes any credentials, and gives the region. */
  signIn(config, env) {
    const name = config.cloud ?? env.OS_CLOUD;
    refuseIf(
      !name && !config.authUrl && !env.OS_AUTH_URL,
      "One of 'auth_url' or 'cloud' must be specified",
    );
    const entry = name ? entryOf(name, env) : {};
    return config.region ?? env.OS_REGION_NAME ?? entry.region_name ?? this.defaultRegion;
  },
};

function entryOf(name, env) {
  const file = [
    env.OS_CLIENT_CONFIG_FILE,
    join(env.HOME ?? "/", ".config/openstack/clouds.yaml"),
    "/etc/openstack/clouds.yaml",
  ].find((path) => path && existsSync(path));
  const entry = file && parse(readFileSync(file, "utf8"))?.clouds?.[name];
  refuseIf(!entry, `cloud ${name} does not exist in clouds.yaml`);
  return entry;
}
