import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const LAB_USER = "lab";

// Not under HOME or TMPDIR: `down` must find a lab whatever environment started it.
const RUN_ROOT = "/var/lib/k3span-lab";

export const source = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const cacheDir = () =>
  resolve(process.env.K3SPAN_LAB_CACHE || join(homedir(), ".cache", "k3span-lab"));

/** Names every file and namespace of one lab. */
export function layoutOf(name = process.env.K3SPAN_LAB_NAME || "default") {
  if (!/^[A-Za-z0-9][\w-]{0,39}$/.test(name)) {
    throw new Error(`A lab's name is up to 40 letters, digits, "-" and "_", not "${name}".`);
  }
  const dir = join(RUN_ROOT, name);
  return {
    name,
    dir,
    lock: `/run/lock/k3span-lab-${name}`,
    state: join(dir, "lab.json"),
    sshKey: join(dir, "id_ed25519"),
    caCert: join(dir, "ca.crt"),
    caKey: join(dir, "ca.key"),
    serverCert: join(dir, "downloads.crt"),
    serverKey: join(dir, "downloads.key"),
    cloudSocket: join(dir, "clouds.sock"),
    pulumiHome: join(dir, "pulumi-home"),
    hostDir: (host) => join(dir, "hosts", host.name),
    namespace: (member) => `k3span-lab.${name}.${member}`,
  };
}
