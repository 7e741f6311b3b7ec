import * as pulumi from "@pulumi/pulumi";
import { loginUrl, readProjectSettings, withAbsolutePath } from "../core/state/project-settings";
import { folderOfBackend, StateFiles } from "../core/state/state-files";

/** Under plain `pulumi`, keeps a file backend's last whole state for as long as the program runs. */
export function guardState(): void {
  if (pulumi.runtime.isDryRun()) return;
  const dir = process.cwd();
  const url =
    process.env.PULUMI_BACKEND_URL ||
    readProjectSettings(dir)?.backend?.url ||
    loginUrl(process.env);
  const root = url && folderOfBackend(withAbsolutePath(url, dir));
  if (root) process.on("exit", new StateFiles(root, pulumi.getStack()).guard());
}
