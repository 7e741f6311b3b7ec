// The roster retires whatever Nodes of the cluster it does not want, so only Kubernetes knows which.
import * as pulumi from "@pulumi/pulumi";
import { acceptLosses, type Holdings, holdingsOf } from "../../core/lifecycle/holdings";
import { K3spanError } from "../../core/errors";
import { type KubeNode, listObjects } from "../../core/host/query";
import { directShell } from "./direct-shell";
import type { Shell } from "./host-command";
import { valueIfKnown } from "../known-values";
import type { RosterArgs } from "./roster";
import { forUser, throwForUser } from "../user-error";

interface RosterPlace {
  readonly shell: Shell;
  /** The nodes' services, which may be restarting until then. */
  readonly started: readonly pulumi.Resource[];
  readonly kubeconfig: string;
  readonly selector: pulumi.Output<string>;
  readonly revision: pulumi.Output<string>;
}

/** Fails the update, or its preview, if a Node that would be retired holds a volume without consent. */
export async function guardLeavers(
  { wanted, spared = [], inspected, allowDataLoss }: RosterArgs,
  { shell: login, started, kubeconfig, selector, revision }: RosterPlace,
): Promise<void> {
  const isAsBefore = inspected?.revision && inspected.revision === (await valueIfKnown(revision));
  if (inspected?.all || isAsBefore) return;
  const known = await valueIfKnown(
    pulumi.output({ login, selector, started: started.map(({ urn }) => urn) }),
  );
  // A preview does not know a cluster that has yet to be made.
  if (!known) return;

  const shell = directShell(known.login, { kubeconfig });
  const seen = new Set([...Object.keys(wanted), ...spared, ...(inspected?.nodes ?? [])]);
  let holdings: Holdings;
  try {
    const [nodes] = await listObjects<[KubeNode[]]>(shell, [`nodes -l ${known.selector}`]);
    const leaving = nodes.map(({ metadata }) => metadata.name).filter((name) => !seen.has(name));
    if (leaving.length === 0) return;
    holdings = await holdingsOf(shell, leaving);
  } catch (error) {
    // The update asks again.
    if (pulumi.runtime.isDryRun() && error instanceof K3spanError) return;
    throwForUser(error);
  }
  for (const warning of forUser(() => acceptLosses(holdings, allowDataLoss)))
    await pulumi.log.warn(warning);
}
