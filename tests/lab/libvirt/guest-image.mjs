import { basename, join } from "node:path";
import { cached } from "../lib/cache.mjs";
import { source } from "../lib/layout.mjs";
import { log } from "../lib/log.mjs";
import { run } from "../lib/process.mjs";

// A script's mounts end with its namespace, even when it is killed.
const build = (script, ...args) =>
  run(["unshare", "--mount", "--propagation", "private", "sh", script, ...args]);

/** Resolves to a cloud image of the hosts' Debian, which can run the lab's k3s as an agent. */
export async function ensureGuestImage({ root, kubernetes }) {
  const rootScript = source("libvirt/build-root.sh");
  const guestRoot = await cached(
    "guest-root",
    { sources: [rootScript], key: basename(root) },
    (dir) => {
      log("installing a kernel and cloud-init for the guests (a few minutes, once)");
      return build(rootScript, root, dir);
    },
  );

  const [diskScript, files] = [source("libvirt/build-disk.sh"), source("libvirt/guest")];
  const disk = await cached(
    "guest-disk",
    { sources: [diskScript, files], key: [basename(guestRoot), basename(kubernetes)] },
    (dir) => build(diskScript, guestRoot, files, kubernetes, dir),
  );
  return join(disk, "debian-12.qcow2");
}
