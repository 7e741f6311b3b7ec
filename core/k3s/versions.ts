import { K3spanError, messageOf } from "../errors";

const channelServer = "https://update.k3s.io/v1-release/channels";
const releasePattern = /^v(\d+)\.(\d+)\.(\d+)(?:-rc\d+)?\+k3s(\d+)$/;

/** The first release with etcd 3.5.26, the only safe way to etcd 3.6. */
const firstEtcdBridge = "v1.33.7+k3s3";

export function isRelease(version: string): boolean {
  return releasePattern.test(version);
}

/** The release for a channel or tag, provided that a cluster on `running` can move to it. */
export async function chooseRelease(
  requested: string,
  running?: string,
  { etcd = false }: { readonly etcd?: boolean | undefined } = {},
): Promise<string> {
  const release = isRelease(requested) ? requested : await resolveChannel(requested);
  if (release === running) return release;
  const refuse = (reason: string): never => {
    throw new K3spanError("refused", `k3s.version: ${reason}.`);
  };
  if (running) checkUpgrade(running, release, "k3s.version");
  if (failsAtNewAddress(release))
    refuse(
      `${release} cannot start on a node whose address has changed. Use ${firstEtcdBridge} or later`,
    );
  if (etcd && running && isBefore(running, firstEtcdBridge) && !isBefore(release, "v1.34.0+k3s1")) {
    refuse(
      `${release} has etcd 3.6, which can bring removed members back and lose its quorum when it follows ${running}. ` +
        `Upgrade to ${firstEtcdBridge} or a later v1.33 first`,
    );
  }
  return release;
}

export function isBefore(release: string, other: string): boolean {
  return (difference(release, other).find((step) => step !== 0) ?? 0) > 0;
}

/** The channels of the minor versions that lie strictly between two releases, such as `v1.34`. */
export function minorsBetween(from: string, to: string): string[] {
  if (!isRelease(from) || !isRelease(to)) return [];
  const [, minors = 0] = difference(from, to);
  const [major, minor] = from.split(".");
  return Array.from({ length: minors - 1 }, (_, index) => `${major}.${Number(minor) + index + 1}`);
}

/** On these, a Node that keeps its name at a new address makes k3s exit at every start (k3s-io/k3s#12844). */
export function failsAtNewAddress(release: string): boolean {
  return /^v1\.33\.[2-4]\b/.test(release);
}

/** By how much each number of `to` exceeds that of `from`. */
function difference(from: string, to: string): number[] {
  const numbers = (release: string): number[] =>
    releasePattern.exec(release)?.slice(1).map(Number) ?? [];
  const before = numbers(from);
  return numbers(to).map((part, index) => part - (before[index] ?? 0));
}

export function checkUpgrade(from: string, to: string, subject: string): void {
  const obstacle = upgradeObstacle(from, to);
  if (obstacle) throw new K3spanError("refused", `${subject}: ${obstacle}.`);
}

export async function resolveChannel(channel: string): Promise<string> {
  try {
    const response = await fetch(`${channelServer}/${channel}`, {
      redirect: "manual",
      signal: AbortSignal.timeout(20_000),
    });
    const release = decodeURIComponent(response.headers.get("location")?.split("/").pop() ?? "");
    if (!isRelease(release)) throw new Error(`its answer (${response.status}) names no release`);
    return release;
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    throw new K3spanError(
      "unreachable",
      `k3s.version: could not look up the channel "${channel}" at ${channelServer}: ${cause}. ` +
        "Try again, or give a release such as v1.34.3+k3s1.",
    );
  }
}

/** Why a cluster cannot go straight from one release to another; undefined when it can. */
function upgradeObstacle(from: string, to: string): string | undefined {
  if (isBefore(to, from)) return `${to} is older than ${from}, and k3s cannot be downgraded`;
  const [, minors = 0] = difference(from, to);
  if (minors > 1) {
    return `${to} skips a minor version after ${from}; go one minor version at a time`;
  }
  return undefined;
}
