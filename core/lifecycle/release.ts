// The release that a cluster is to run, from its spec, its record and `k3span upgrade`.
import { chooseRelease, isBefore, isRelease, resolveChannel } from "../k3s/versions";
import type { ClusterMemory } from "../state/cluster-state";
import { largestLag } from "./version-skew";

type Version = ClusterMemory["version"];

/** The release that `requested` stands for. A channel may lag behind the cluster; a release may not. */
export async function resolveRequest(requested: string, memory?: ClusterMemory): Promise<string> {
  const running = memory?.version.release;
  const release = isRelease(requested) ? requested : await resolveChannel(requested);
  if (running && !isRelease(requested) && isBefore(release, running)) return release;
  return chooseRelease(release, running, memory);
}

/**
 * What the record's `version` becomes.
 * @param resolved what `requested` came to when it was first asked for
 */
export function nextVersion(
  last: Version | undefined,
  { requested, resolved }: { requested: string; resolved: string },
  upgrade?: { readonly release: string; readonly to?: string | undefined },
): Version {
  if (!last) return { requested, release: resolved };
  if (isRelease(requested))
    return { requested, release: requested, earlier: earlierThan(requested, last) };

  const isAsBefore = last.requested === requested;
  const lags = !isAsBefore && isBefore(resolved, last.release);
  const fromSpec = isAsBefore || lags ? last.release : resolved;
  const release = upgrade && isBefore(fromSpec, upgrade.release) ? upgrade.release : fromSpec;
  const kept = isAsBefore || lags ? last.upgradedTo : undefined;
  return {
    requested,
    release,
    upgradedTo: upgrade?.to ?? kept ?? (lags ? channelOf(release) : undefined),
    earlier: earlierThan(release, last),
  };
}

/** The cluster's last release of each recent minor version. */
export function releasesRun({ earlier = [], release }: Version): string[] {
  return [...earlier, release];
}

/** The release that the cluster has run of a channel such as `v1.34`, or else that channel's latest. */
export async function releaseOf(channel: string, run: readonly string[]): Promise<string> {
  return run.find((release) => channelOf(release) === channel) ?? chooseRelease(channel);
}

function earlierThan(release: string, last: Version): string[] | undefined {
  if (channelOf(release) === channelOf(last.release)) return last.earlier;
  return releasesRun(last).slice(-largestLag);
}

function channelOf(release: string): string {
  return release.split(".", 2).join(".");
}
