// The keys that a pool has beside a worker's.
import { z } from "zod";
import { quantity } from "../values/quantities";
import * as value from "../values/schemas";

export const poolName = value.shaped(
  /^[a-z0-9](?:[-a-z0-9]{0,28}[a-z0-9])?$/,
  "a pool's name: use up to 30 lower-case letters, digits and hyphens",
);

/** @param least below which a unit has most likely been left out */
function amount(least: number, expected: string): z.ZodType<string, string | number> {
  return z
    .union([z.string().trim(), z.number().transform(String)], expected)
    .refine((text) => quantity(text) >= least, expected);
}

const size = value.wholeNumber(0, 1000).optional();

const priorities = "expected a whole number from -1000 to 1000";

export const poolKeys = {
  min: size.describe("The members that it always has. Default 0."),
  max: size.describe("The most members. Required on a cloud. Default: all of `hosts`."),
  priority: z
    .union(
      [
        z.number(),
        z
          .string()
          .trim()
          .regex(/^-?\d+$/, priorities)
          .transform(Number),
      ],
      priorities,
    )
    .pipe(z.int(priorities).min(-1000, priorities).max(1000, priorities))
    .optional()
    .describe("A higher one grows first, and shrinks last. Default 0."),
};

/** libvirt's pools have that cloud's own `vcpus` and `memory` instead. */
export const poolSizeKeys = {
  cpu: amount(0.001, "expected a number of cores, such as 4 or 3500m")
    .optional()
    .describe("A member's cores, [where nothing else tells](pools.md#the-size-of-a-new-member)."),
  memory: amount(2 ** 24, "expected an amount with Kubernetes' units, such as 8Gi or 7500Mi")
    .optional()
    .describe("A member's memory, such as `8Gi`, likewise."),
};

export const poolHosts = z
  .array(value.host, {
    error: ({ input }) =>
      input === undefined ? "is required, unless the pool names a cloud" : undefined,
  })
  .min(1, "must name a host. To drain the pool, give it max: 0, or delete it")
  .max(1000, "a pool takes up to 1000 hosts")
  .describe("In the place of a `cloud`: machines that you have, which are taken in this order.");
