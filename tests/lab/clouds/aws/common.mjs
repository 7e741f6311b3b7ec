import { randomBytes } from "node:crypto";
import { z } from "zod";
import { hasHostBits } from "../core/addresses.mjs";
import { text } from "../core/inputs.mjs";

export const ACCOUNT_ID = "111122223333";

export const idOf = (prefix) => () => `${prefix}-0${randomBytes(8).toString("hex")}`;

export const zonesOf = ({ region }) => ["a", "b", "c"].map((letter) => region + letter);

export const isGovCloud = ({ region }) => region.startsWith("us-gov-");

export const partitionOf = (account) => (isGovCloud(account) ? "aws-us-gov" : "aws");

export const tags = z.record(text.max(128).regex(/^(?!aws:)/i), text.max(256));

export const range = z
  .cidrv4({ abort: true })
  .refine((value) => !hasHostBits(value), "has host bits");

/** The architecture of an instance type. A `g` after the generation means Graviton. */
export function architectureOf(instanceType) {
  const [, attributes] =
    /^[a-z]+\d([a-z-]*)\.(nano|micro|small|medium|\d*x?large|metal)$/.exec(instanceType) ?? [];
  if (attributes === undefined) throw new Error(`InvalidInstanceType: ${instanceType}`);
  return attributes.startsWith("g") ? "arm64" : "x86_64";
}
