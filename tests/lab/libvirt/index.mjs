// A real hypervisor in a running lab's hub. It ends with the lab.
import { readFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { inGroup, memberGroup } from "../lib/cgroups.mjs";
import { layoutOf, source } from "../lib/layout.mjs";
import { installMissingPrograms } from "../lib/machine.mjs";
import { inHub, planHost, SERVICES_ADDRESS } from "../lib/network.mjs";
import { hasExited, lastLines, startDetached, waitUntil } from "../lib/process.mjs";
import { resolverDir } from "../lib/services.mjs";
import { readState } from "../lib/state.mjs";
import { ensureGuestImage } from "./guest-image.mjs";

const DEBIAN_PACKAGE_OF = {
  dnsmasq: "dnsmasq-base",
  dropbear: "dropbear-bin",
  genisoimage: "genisoimage",
  iptables: "iptables",
  libvirtd: "libvirt-daemon",
  mcopy: "mtools",
  "mkfs.ext4": "e2fsprogs",
  "mkfs.vfat": "dosfstools",
  "qemu-img": "qemu-utils",
  "qemu-system-x86_64": "qemu-system-x86",
  sfdisk: "fdisk",
  syslinux: "syslinux syslinux-common",
  virsh: "libvirt-clients",
};

/** Starts libvirtd, and resolves to what a stack needs to use it from `lab.exec`. */
export async function startHypervisor(lab) {
  if (process.arch !== "x64") throw new Error("The lab's hypervisor needs an x86-64 machine.");
  const layout = layoutOf(lab.name);
  await installMissingPrograms(DEBIAN_PACKAGE_OF);

  const dir = join(layout.dir, "libvirt");
  const logFile = join(dir, "libvirtd.log");
  await mkdir(dir);
  const daemon = startDetached(
    [
      ...inGroup(memberGroup(layout, "libvirt")),
      ...inHub(layout),
      ...["unshare", "--mount", "--propagation", "private", "sh", source("libvirt/boot.sh")],
      ...[dir, resolverDir(layout), `${layout.sshKey}.pub`],
    ],
    logFile,
  );

  const uri = `qemu:///system?socket=${dir}/run/libvirt/libvirt-sock`;
  const virsh = (...args) => lab.exec(["virsh", "-q", "-c", uri, ...args], { timeoutMs: 120_000 });
  await waitUntil("libvirtd", 120, async () => {
    if (hasExited(daemon)) {
      throw new Error(`libvirtd stopped:\n${lastLines(readFileSync(logFile, "utf8"))}`);
    }
    return (await virsh("version")).code === 0;
  });

  const { bridge, gateway } = planHost(1).network;
  return {
    uri,
    sshUri: `qemu+ssh://root@127.0.0.1/system?keyfile=${layout.sshKey}&command=${dir}/ssh`,
    guestImage: () => ensureGuestImage(readState(layout).tools),
    /** The keys that put a guest beside the lab's hosts, where there is no DHCP. */
    hostsLan: { bridge, gateway, dns: [SERVICES_ADDRESS] },
    /** What a guest must trust to use the lab's download server. */
    caCert: readFileSync(layout.caCert, "utf8"),
    virsh,
  };
}
