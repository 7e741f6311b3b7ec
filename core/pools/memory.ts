// What the autoscaler carries from one decision to the next. It is kept in the cluster, so that
// another controller can take over. Times are milliseconds since 1970.
import { z } from "zod";

const minute = 60_000;

/** cluster-autoscaler's defaults. */
const backoffs = { first: 5 * minute, longest: 30 * minute, forgottenAfter: 180 * minute };

const byName = <T extends z.ZodType>(entry: T): z.ZodCatch<z.ZodRecord<z.ZodString, T>> =>
  z.record(z.string(), entry).catch({});

const backoff = z.object({ until: z.number(), failures: z.number() });

const template = z.object({
  /** Of the keys that decide what machine a member gets. With others, this no longer holds. */
  digest: z.string(),
  allocatable: z.record(z.string(), z.number()),
  labels: z.record(z.string(), z.string()),
});

/** Whatever is missing or damaged counts as not known, which at worst delays a removal. */
const memorySchema = z.object({
  /** What members were seen to be like: by pool on a cloud, and by member on hosts. */
  seen: byName(template),
  /** By pool: what its cloud says of the machines. */
  advertised: byName(template),
  /** By pool. `members` were being added when it last failed. */
  failedPools: byName(backoff.extend({ members: z.array(z.string()) })),
  /** By member. */
  failedRemovals: byName(backoff),
  lastGrowth: z.number().catch(0),
  /** By member, since when. */
  unneeded: byName(z.number()),
  down: byName(z.number()),
  leaving: byName(z.number()),
  /** By uid, the waiting pods that seem to fit a node: since when, and the member that was added for them. */
  watched: byName(z.object({ since: z.number(), member: z.string().optional() })),
  /** By uid, the waiting pods for which no pool grows again, with the member that did not take them. */
  givenUp: byName(z.string()),
});

export type Memory = z.infer<typeof memorySchema>;
export type Template = z.infer<typeof template>;
export type Backoff = z.infer<typeof backoff>;

export function decodeMemory(text = "{}"): Memory {
  try {
    return memorySchema.parse(JSON.parse(text));
  } catch {
    return memorySchema.parse({});
  }
}

export function afterFailure(last: Backoff | undefined, now: number): Backoff {
  const earlier = last?.failures ?? 0;
  const pause = Math.min(backoffs.first * 2 ** earlier, backoffs.longest);
  return { until: now + pause, failures: earlier + 1 };
}

export function isBackedOff(last: Backoff | undefined, now: number): boolean {
  return last !== undefined && now < last.until;
}

export function isRecent({ until }: Backoff, now: number): boolean {
  return now < until + backoffs.forgottenAfter;
}
