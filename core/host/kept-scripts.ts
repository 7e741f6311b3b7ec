// State holds a node's data, and its host holds the code. So a new script or limit changes no input.
import type { Timeouts } from "../spec/plan";
import type { RemoteShell } from "./runner";
import { keptFolder, scriptSource } from "./script";

/**
 * Each script comes with the data that the state need not hold, as they are sent before every run.
 * @param shell with the data of host.sh
 * @param isNew whether the Command that runs next is being made, and not updated
 */
export async function sendScripts(
  shell: RemoteShell,
  timeouts: Timeouts,
  isNew: boolean,
): Promise<void> {
  const { version, families, offline, skip_selinux, service, data_dir, kubeconfig } = shell.data;
  const forHost = { version, families, offline, skip_selinux, time_limit: timeouts.install };
  const forService = { service, data_dir, kubeconfig, time_limit: timeouts.start };
  await shell.run("keep", "save", {
    data: {
      folder: keptFolder,
      host_script: scriptSource("host", { ...forHost, is_new: isNew }),
      service_script: scriptSource("service", { ...forService, is_new: isNew }),
    },
  });
}
