// Stands in for @pulumi/aws 7.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { refuseIf } from "../core/inputs.mjs";
import * as balancer from "./balancer.mjs";
import { idOf } from "./common.mjs";
import * as compute from "./compute.mjs";
import { furnish } from "./furnish.mjs";
import { lookups } from "./lookups.mjs";
import * as network from "./network.mjs";
import * as security from "./security.mjs";

export const aws = {
  name: "aws",
  defaultRegion: "eu-west-2",
  types: [network, security, compute, balancer].flatMap(Object.values).filter(({ token }) => token),
  lookups,
  furnish,
  newId: idOf("id"),

  /** Takes any credentials, and gives the region. */
  signIn(config, env) {
    const files = [
      env.AWS_SHARED_CREDENTIALS_FILE ?? join(env.HOME ?? "/", ".aws/credentials"),
      env.AWS_CONFIG_FILE ?? join(env.HOME ?? "/", ".aws/config"),
    ];
    const hasKeys =
      (config.accessKey ?? env.AWS_ACCESS_KEY_ID) &&
      (config.secretKey ?? env.AWS_SECRET_ACCESS_KEY);
    refuseIf(!hasKeys && !files.some(existsSync), "No valid credential sources found.");
    const region = config.region ?? env.AWS_REGION ?? env.AWS_DEFAULT_REGION;
    refuseIf(!/^[a-z]{2}(-gov)?-[a-z]+-\d$/.test(region), `invalid AWS Region: ${region ?? ""}`);
    return region;
  },
};
