// At each start, the Kubernetes provider writes its kubeconfig into the temp folder, and leaves it there.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { apiCredentials } from "../../core/k3s/kubeconfig";

/** Deletes the copies for this cluster, also those of earlier runs and with earlier credentials. */
export function deleteKubeconfigCopies(kubeconfig: string, folder: string = tmpdir()): void {
  const authority = apiCredentials(kubeconfig).ca.toString("base64");
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch {
      // It is another user's, or has gone meanwhile.
    }
  };
  attempt(() => {
    const copies = readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^kubeconfig\d{5,10}$/.test(entry.name))
      .map(({ name }) => path.join(folder, name));
    for (const file of copies)
      attempt(() => readFileSync(file, "utf8").includes(authority) && rmSync(file));
  });
}

const watched = new Set<string>();

/** Not before the end, since a provider of the user's own needs its copy to render a Chart. */
export function deleteKubeconfigCopiesAtExit(kubeconfig: string): void {
  const deleteAll = (): void => watched.forEach((it) => deleteKubeconfigCopies(it));
  if (watched.size === 0) process.on("exit", deleteAll);
  watched.add(kubeconfig);
}
