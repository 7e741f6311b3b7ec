import { basename, join } from "node:path";
import { cached } from "../lib/cache.mjs";
import { source } from "../lib/layout.mjs";
import { build, ensureExtendedRoot } from "../lib/root.mjs";

const cloudPackages = `linux-image-cloud-amd64 cloud-init cloud-guest-utils qemu-guest-agent
  udev ifupdown resolvconf isc-dhcp-client e2fsprogs fdisk`.split(/\s+/);

/** Resolves to a cloud image of the hosts' Debian, which can run the lab's k3s as an agent. */
export async function ensureGuestImage({ root, kubernetes, bundled = "" }) {
  const guestRoot = await ensureExtendedRoot("guest-root", root, cloudPackages);

  const [diskScript, files] = [source("libvirt/build-disk.sh"), source("libvirt/guest")];
  const disk = await cached(
    "guest-disk",
    {
      sources: [diskScript, files],
      key: [guestRoot, kubernetes, bundled].map((dir) => basename(dir)),
    },
    (dir) => build(diskScript, guestRoot, files, kubernetes, dir, bundled),
  );
  return join(disk, "debian-12.qcow2");
}
