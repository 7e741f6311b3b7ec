import { basename } from "node:path";
import { cached } from "./cache.mjs";
import { source } from "./layout.mjs";
import { log } from "./log.mjs";
import { run } from "./process.mjs";

/** Resolves to the Debian root file system that all hosts share. */
export function ensureRoot() {
  const scripts = [source("host/build-root.sh"), source("host/build-images.sh")];
  return cached("root", { sources: scripts }, async (dir) => {
    log("installing Debian for the hosts (a few minutes, once)");
    // debootstrap's mounts end with this namespace, even when it is killed.
    await run(["unshare", "--mount", "--propagation", "private", "sh", scripts[0], dir]);
  });
}

/** Resolves to a copy of `root` that boots with OpenRC. */
export function ensureOpenRcRoot(root) {
  const script = source("host/build-openrc-root.sh");
  return cached("openrc-root", { sources: [script], key: basename(root) }, async (dir) => {
    log("installing OpenRC, shells and firewalls for the hosts (a few minutes, once)");
    await run(["unshare", "--mount", "--propagation", "private", "sh", script, root, dir]);
  });
}
