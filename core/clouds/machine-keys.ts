import { z } from "zod";
import * as value from "../values/schemas";

/** The keys that every cloud takes. */
export const machineKeys = {
  /** In GiB. */
  diskSize: value.wholeNumber(1, 65536).optional(),
  /** A `#cloud-config` document or a `#!` script, for the machine's first boot. */
  cloudInit: z
    .string()
    .regex(/^(#cloud-config\s|#!)/, 'must start with "#cloud-config" or "#!"')
    .optional(),
};
