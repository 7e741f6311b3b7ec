import { basename } from "node:path";
import { cached } from "./cache.mjs";
import { source } from "./layout.mjs";
import { log } from "./log.mjs";
import { run } from "./process.mjs";

/** A script's mounts end with its namespace, even when it is killed. */
export const build = (script, ...args) =>
  run(["unshare", "--mount", "--propagation", "private", "sh", script, ...args]);

/** Resolves to the Debian root file system that all hosts share. */
export function ensureRoot() {
  const scripts = [source("host/build-root.sh"), source("host/build-images.sh")];
  return cached("root", { sources: scripts }, (dir) => {
    log("installing Debian for the hosts (a few minutes, once)");
    return build(scripts[0], dir);
  });
}

/** Resolves to a copy of `root` with these packages, on which the script `finish` has run. */
export function ensureExtendedRoot(name, root, packages, finish) {
  const extend = source("host/extend-root.sh");
  const sources = [extend, finish ?? []].flat();
  return cached(name, { sources, key: [basename(root), packages] }, async (dir) => {
    log(`installing ${packages.join(", ")} (a few minutes, once)`);
    await build(extend, root, dir, ...packages);
    if (finish) await build(finish, dir);
  });
}

/** A copy of `root` that boots with OpenRC, and has the shells and firewalls of people's own machines. */
export function ensureOpenRcRoot(root) {
  const packages = ["openrc", "fish", "tcsh", "zsh", "opendoas", "locales", "ufw", "firewalld"];
  return ensureExtendedRoot("openrc-root", root, packages, source("host/build-openrc-root.sh"));
}
