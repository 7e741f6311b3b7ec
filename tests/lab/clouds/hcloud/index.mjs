// Stands in for @pulumi/hcloud 1.
import { refuseIf } from "../core/inputs.mjs";
import * as balancer from "./balancer.mjs";
import * as compute from "./compute.mjs";
import * as firewall from "./firewall.mjs";
import { lookups } from "./lookups.mjs";
import * as network from "./network.mjs";

let lastId = 1000;

export const hcloud = {
  name: "hcloud",
  // A project spans all locations.
  defaultRegion: "project",
  types: [network, firewall, compute, balancer].flatMap(Object.values).filter(({ token }) => token),
  lookups,
  furnish() {},
  newId: () => String(++lastId),

  /** Takes any token of the right length. */
  signIn(config, env) {
    const token = config.token ?? env.HCLOUD_TOKEN;
    refuseIf(!token, "Missing Hetzner Cloud API token");
    refuseIf(token.length !== 64, "entered token is invalid (must be exactly 64 characters long)");
    return this.defaultRegion;
  },
};
