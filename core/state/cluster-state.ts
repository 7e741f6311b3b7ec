// What one update must know of the last: the choices that were pinned, and who was in the cluster.
import { z } from "zod";
import { roles } from "../spec/schema";

const nodeMemory = z.object({
  role: z.enum(roles),
  cloud: z.string(),
  group: z.string().optional(),
  protect: z.boolean().optional(),
  host: z.string(),
  port: z.number(),
  hostKey: z.string().optional(),
  /** What `host` resolved to. */
  hostAddress: z.string().optional(),
  privateAddress: z.string(),
  /** In a tailnet, its address there. */
  publicAddress: z.string(),
  /** Set once SSH to that address through a server has been seen to work. Its Commands then go that way. */
  viaTailnet: z.literal(true).optional(),
  /** The operation that last restarted it. */
  revision: z.string().optional(),
  /** The operation that last looked for k3s on its host, and installed it if it was missing. */
  repaired: z.string().optional(),
  /** Set when the last update did not change it as wanted: the release that it still has. */
  behind: z.object({ release: z.string() }).optional(),
  /** Digests of its Commands' inputs. While the wanted ones match, its host is not contacted. */
  applied: z.object({ host: z.string(), service: z.string() }).optional(),
  /** Changes when it moves to another of the user's hosts. */
  generation: z.string().optional(),
  /** The server that it joined because the bootstrap server was down. */
  via: z.string().optional(),
  /** Whether it may have lost its data, and so must never found a cluster. */
  rejoins: z.literal(true).optional(),
  /** Of an adopted node: what k3s admits its name with. */
  password: z.string().optional(),
  /** Set from when `adopt` takes it in until it has resources. */
  isAdopting: z.literal(true).optional(),
  /** On a cloud: the machine, its login, what picked its zone, and digests of the settings that it has. */
  instanceId: z.string().optional(),
  ssh: z
    .object({
      user: z.string().optional(),
      key: z.string().optional(),
      passphrase: z.string().optional(),
    })
    .optional(),
  slot: z.number().optional(),
  size: z.string().optional(),
  placement: z.string().optional(),
  /** What its cloud has said of the machine, and the labels that follow from that. */
  zone: z.string().optional(),
  diskSize: z.number().optional(),
  labels: z.record(z.string(), z.string()).optional(),
});

export const memorySchema = z.object({
  clusterId: z.string(),
  token: z.string(),
  agentToken: z.string(),
  /** The servers' earlier tokens, newest first. A snapshot opens only with the token of its time. */
  formerTokens: z.array(z.string()).optional(),
  /** Whether Secrets are encrypted in the datastore. Read it through `encryptsSecrets`. */
  secretsEncryption: z.boolean().optional(),
  /** What the spec asked for, and the release that it came to. */
  version: z.object({
    requested: z.string(),
    release: z.string(),
    /** What `upgrade --to` has put in the place of `requested`, until that changes. */
    upgradedTo: z.string().optional(),
    /** The last release of each of the minor versions before, for workers that must catch up. */
    earlier: z.array(z.string()).optional(),
  }),
  /** The last rotation of certificates, and the last restore. */
  certificates: z.string().optional(),
  restored: z.string().optional(),
  etcd: z.boolean(),
  /** The k3s settings that cannot change, as they were at founding. */
  founding: z.record(z.string(), z.string()),
  /** The start of the names that the cluster has taken in clouds. */
  namePrefix: z.string(),
  /** By Site and by question: the ids of the networks that were found by name. */
  pinnedIds: z.record(z.string(), z.record(z.string(), z.string())).optional(),
  /** Whether it has ever had a node on a cloud, where its controllers may hold something still. */
  usedClouds: z.literal(true).optional(),
  /** The server that the nodes joined, when k3span did not build it. */
  joined: z
    .object({ host: z.string(), hasLogin: z.boolean(), hostKey: z.string().optional() })
    .optional(),
  /** With `reach: tailnet`. The spec lacks these where the environment gave them. */
  tailnet: z
    .object({ loginServer: z.string().optional(), apiKey: z.string().optional() })
    .optional(),
  apiVip: z.string().optional(),
  /** Digests of the settings that all servers must agree on. */
  shared: z.record(z.string(), z.string()),
  /** Identifies the cluster's CA to a joining node. */
  caHash: z.string(),
  /** The bootstrap server and the leader; see core/lifecycle/server-roles.ts. */
  front: z.string().optional(),
  lead: z.string().optional(),
  /** The last operation, after which the roster had to look again. */
  epoch: z.string().optional(),
  /** The ids of the Helm releases; absent when there were no workloads of any kind. */
  releases: z.array(z.string()).optional(),
  /** The pinned keys of jump hosts, by endpoint. */
  jumpKeys: z.record(z.string(), z.string()),
  nodes: z.record(z.string(), nodeMemory),
});

export type ClusterMemory = z.infer<typeof memorySchema>;
export type NodeMemory = z.infer<typeof nodeMemory>;

const tokensRemembered = 50;

/** What `formerTokens` becomes once the servers hold `token`. */
export function formerTokens(last: ClusterMemory | undefined, token: string): string[] | undefined {
  if (!last || last.token === token) return last?.formerTokens;
  const all = new Set([last.token, ...(last.formerTokens ?? [])]);
  all.delete(token);
  return [...all].slice(0, tokensRemembered);
}
