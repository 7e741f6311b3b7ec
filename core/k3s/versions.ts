import { K3spanError, messageOf } from "../errors";

const channelServer = "https://update.k3s.io/v1-release/channels";
const releasePattern = /^v(\d+)\.(\d+)\.(\d+)(?:-rc\d+)?\+k3s(\d+)$/;

export function isRelease(version: string): boolean {
  return releasePattern.test(version);
}

/** The release for a channel or tag, provided that a cluster on `running` can move to it. */
export async function chooseRelease(requested: string, running?: string): Promise<string> {
  const release = isRelease(requested) ? requested : await resolveChannel(requested);
  if (running) checkUpgrade(running, release, "k3s.version");
  return release;
}

export function checkUpgrade(from: string, to: string, subject: string): void {
  const obstacle = upgradeObstacle(from, to);
  if (obstacle) throw new K3spanError("refused", `${subject}: ${obstacle}.`);
}

async function resolveChannel(channel: string): Promise<string> {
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
  const numbers = (release: string): number[] =>
    releasePattern.exec(release)?.slice(1).map(Number) ?? [];
  const [before, after] = [numbers(from), numbers(to)];
  const steps = after.map((part, index) => part - (before[index] ?? 0));
  if ((steps.find((step) => step !== 0) ?? 0) < 0) {
    return `${to} is older than ${from}, and k3s cannot be downgraded`;
  }
  if ((steps[1] ?? 0) > 1) {
    return `${to} skips a minor version after ${from}; go one minor version at a time`;
  }
  return undefined;
}
