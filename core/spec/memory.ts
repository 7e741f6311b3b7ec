// What one update must know of the last: the choices that were pinned, and who was in the cluster.
import { z } from "zod";
import { roles } from "./schema";

const nodeMemory = z.object({
  role: z.enum(roles),
  cloud: z.string(),
  host: z.string(),
  port: z.number(),
  hostKey: z.string().optional(),
  /** What `host` resolved to. */
  hostAddress: z.string().optional(),
  privateAddress: z.string(),
  publicAddress: z.string(),
});

export const memorySchema = z.object({
  clusterId: z.string(),
  token: z.string(),
  /** What the spec asked for, and the release that it came to. */
  version: z.object({ requested: z.string(), release: z.string() }),
  etcd: z.boolean(),
  /** The k3s settings that cannot change, as they were at founding. */
  founding: z.record(z.string(), z.string()),
  nodes: z.record(z.string(), nodeMemory),
});

export type ClusterMemory = z.infer<typeof memorySchema>;
export type NodeMemory = z.infer<typeof nodeMemory>;
