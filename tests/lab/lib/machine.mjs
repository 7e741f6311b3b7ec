import { join } from "node:path";
import { withLock } from "./cache.mjs";
import { cacheDir } from "./layout.mjs";
import { log } from "./log.mjs";
import { findProgram, run } from "./process.mjs";

const DEBIAN_PACKAGE_OF = {
  curl: "curl",
  debootstrap: "debootstrap",
  ip: "iproute2",
  nft: "nftables",
  nsenter: "util-linux",
  openssl: "openssl",
  "ssh-keygen": "openssh-client",
  "systemd-nspawn": "systemd-container",
};

export function requireLinuxRoot() {
  if (process.platform !== "linux") {
    throw new Error(`The lab needs Linux, and this is ${process.platform}. Use a Linux VM.`);
  }
  if (process.getuid() !== 0) {
    throw new Error(
      'The lab needs root to make its hosts. Run it again with: sudo -E env "PATH=$PATH" …',
    );
  }
}

export async function installMissingPrograms(packageOf = DEBIAN_PACKAGE_OF) {
  const missingPackages = () =>
    Object.entries(packageOf)
      .filter(([program]) => !findProgram(program))
      .flatMap(([, names]) => names.split(" "));
  if (missingPackages().length === 0) return;

  await withLock(join(cacheDir(), "apt.lock"), async () => {
    const packages = missingPackages();
    if (packages.length === 0) return;
    if (!findProgram("apt-get")) {
      throw new Error(`Install your distribution's equivalent of: ${packages.join(", ")}.`);
    }
    log(`installing ${packages.join(", ")}`);
    const env = { DEBIAN_FRONTEND: "noninteractive" };
    const apt = ["apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"];
    // One unreachable source fails the update, yet the others may have all that is needed.
    await run([...apt, "update"], { env }).catch((error) => log(error.message));
    await run([...apt, "install", "-y", "--no-install-recommends", ...packages], { env });
  });
}
