// What a killed update leaves of a release, on which Helm would refuse every later one.
import type { KubeObject } from "../manifests/object";
import type { KubeApi } from "./api";
import { helmRevisions } from "./helm-records";
import type { Inventory } from "./inventory";

export interface Interruption {
  /** Helm's records of the revisions that are still "in progress". */
  readonly pending: readonly KubeObject[];
  /** Those of an installation that k3span began, and that the state may never have heard of. */
  readonly unsaved: readonly KubeObject[];
}

export interface ReleaseStanding extends Interruption {
  /** Whether k3span is installing it, rather than finding it there. */
  readonly isInstalling: boolean;
}

/** Only a release of k3span's own counts as interrupted: Helm may really be at work on another. */
export async function standingOf(
  api: KubeApi,
  id: string,
  last: Inventory,
  lastReleases: readonly string[],
): Promise<ReleaseStanding> {
  const revisions = await helmRevisions(api, id);
  const wasInstalling = last.releases[id]?.isInstalling === true;
  const isOwn = wasInstalling || lastReleases.includes(id);
  return {
    isInstalling: revisions.length === 0 || wasInstalling,
    pending: revisions.filter(
      ({ metadata }) => isOwn && metadata.labels?.status?.startsWith("pending"),
    ),
    unsaved: wasInstalling ? revisions : [],
  };
}

/** The objects stay, and Helm takes them over again by their annotations. */
export async function forgetRevisions(
  api: KubeApi,
  revisions: readonly KubeObject[],
): Promise<void> {
  await Promise.all(revisions.map((revision) => api.delete(revision, "Background")));
}
