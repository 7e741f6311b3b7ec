// A command's call of the library, with its progress shown and Ctrl-C obeyed.
import type { ClusterManager } from "../cluster-manager";
import { askPassphrase } from "./passphrase";
import { displayOn } from "./progress";
import type { CommonFlags } from "./shared";

const stopSignals = ["SIGINT", "SIGTERM"] as const;

export async function withManager<T>(
  { dir, org, lockTimeout, parallel }: Partial<CommonFlags>,
  work: (manager: ClusterManager) => T | Promise<T>,
): Promise<T> {
  // It takes a while to load, which --help should not wait for.
  const { ClusterManager } = await import("../cluster-manager.js");
  const display = await displayOn(process.stderr, process.env);
  const abort = new AbortController();
  const stop = (): void => {
    // The engine has been told already, and saves its state without this process.
    if (abort.signal.aborted) process.exit(130);
    display.show({ step: "Stopping once the steps under way are saved…", state: "output" });
    abort.abort();
  };
  for (const name of stopSignals) process.on(name, stop);
  try {
    return await work(
      new ClusterManager({
        dir,
        org,
        lockTimeout,
        parallel,
        onProgress: display.show,
        signal: abort.signal,
        askPassphrase: process.stdin.isTTY ? askPassphrase : undefined,
      }),
    );
  } finally {
    for (const name of stopSignals) process.off(name, stop);
    display.close();
  }
}
