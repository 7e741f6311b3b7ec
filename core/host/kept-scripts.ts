// State holds a node's data, and its host holds the code. So a new script or limit changes no input.
import type { Timeouts } from "../spec/plan";
import type { RemoteShell } from "./runner";
import { keptFolder, scriptSource } from "./script";

/** What the Command that runs next is to do, beyond what its data say. */
export interface NextRun {
  /** Whether it is being made, and not updated. */
  readonly isNew: boolean;
  /** The steps of the node's plan that renew its credentials. */
  readonly renewals?: readonly string[];
  /** Whether it is the server that puts a new token in the datastore. */
  readonly isBootstrap?: boolean;
}

/**
 * Each script comes with the data that the state need not hold, as they are sent before every run.
 * @param shell with the data of host.sh
 */
export async function sendScripts(
  shell: RemoteShell,
  timeouts: Timeouts,
  { isNew, renewals = [], isBootstrap = false }: NextRun,
): Promise<void> {
  const { version, families, offline, skip_selinux, service, data_dir, kubeconfig } = shell.data;
  const forHost = { version, families, offline, skip_selinux, time_limit: timeouts.install };
  const forService = { service, data_dir, kubeconfig, time_limit: timeouts.start };
  await shell.run("keep", "save", {
    data: {
      folder: keptFolder,
      host_script: scriptSource("host", { ...forHost, is_new: isNew }),
      service_script: scriptSource("service", {
        ...forService,
        is_new: isNew,
        is_bootstrap: isBootstrap,
        renewals: renewals.join(" "),
      }),
    },
  });
}
