// State holds a node's data, and its host holds the code. So a new script or limit changes no input.
import type { Timeouts } from "../spec/plan";
import type { RemoteShell } from "./runner";
import { keptFolder, scriptSource } from "./script";

/** @param shell with the data of host.sh */
export async function sendScripts(shell: RemoteShell, timeouts: Timeouts): Promise<void> {
  const { version } = shell.data;
  await shell.run("keep", "save", {
    data: {
      folder: keptFolder,
      host_script: scriptSource("host", { version, time_limit: timeouts.install }),
      service_script: scriptSource("service", { time_limit: timeouts.start }),
    },
  });
}
