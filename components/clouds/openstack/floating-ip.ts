import { isIP } from "node:net";
import * as pulumi from "@pulumi/pulumi";
import * as find from "./find";
import type { Request, Scope } from "./scope";
import { networking } from "./sdk";

/** The machine's floating address: a new one, or one of the user's, which is never released. */
export function floatingAddress(scope: Scope, request: Request): pulumi.Output<string> | undefined {
  const { floatingIp = true, floatingIpPool } = request.settings;
  if (floatingIp === false) return undefined;
  if (floatingIp === true) {
    const pool = find.pool(scope, floatingIpPool);
    return new networking.FloatingIp(
      `${request.resourceName}/address`,
      {
        pool: pool.then(({ name }) => name),
        description: scope.args.uniqueName(request.name),
      },
      // Two clouds may call their pools the same, and one may rename its own.
      {
        ...scope.own(request),
        replacementTrigger: pool.then(({ id }) => id),
        ignoreChanges: ["pool"],
        hooks: scope.refusingOrphans,
      },
    ).address;
  }
  if (isIP(floatingIp)) return pulumi.output(floatingIp);
  // Version 3 has no lookup by id.
  const name = `${request.resourceName}/existing-address`;
  return networking.FloatingIp.get(name, floatingIp, undefined, scope.own(request)).address;
}
