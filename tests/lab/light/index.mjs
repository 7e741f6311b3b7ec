// Light hosts: up to 2,000 addresses of one lab host. Each is a real SSH login with folders of its
// own, where k3span's scripts meet an installer and a k3s that start nothing.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { runOnHostOrThrow } from "../lib/hosts.mjs";
import { layoutOf, source } from "../lib/layout.mjs";
import { ip } from "../lib/network.mjs";

const PORT = 2222;
const DATA = "/var/lib/light";

/** Puts `count` light hosts on the lab's host `carrier`, whose own sshd stays as it is. */
export async function startLightHosts(lab, carrier, count) {
  const layout = layoutOf(lab.name);
  const addresses = Array.from(
    { length: count },
    (_, index) => `10.201.${Math.floor(index / 250)}.${(index % 250) + 1}`,
  );
  const onCarrier = (script) => runOnHostOrThrow(layout, carrier, script);
  cpSync(source("light"), join(layout.hostDir(carrier), "var-lib/light"), { recursive: true });
  await ip(
    layout,
    carrier.name,
    addresses.map((it) => `address replace ${it}/32 dev eth0`),
  );
  await ip(layout, "hub", [`route replace 10.201.0.0/16 via ${carrier.address}`]);
  await onCarrier(`mkdir -p /etc/rancher /var/lib/rancher /run/flannel ${DATA}/hosts
    # A unit of its own, since each login stays on until the command provider ends.
    systemd-run --quiet --unit light-hosts --property TasksMax=infinity \\
      /usr/sbin/sshd -D -f ${DATA}/sshd_config -p ${PORT} -E ${DATA}/sshd.log
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=light -days 365 \\
      -keyout /dev/null -out ${DATA}/admin.crt 2>/dev/null`);

  return {
    addresses,
    ssh: { user: "root", port: PORT, keyPath: lab.keyPath },
    /** Makes the hosts at these addresses fresh. */
    wipe: (some) => onCarrier(`cd ${DATA}/hosts && rm -rf ${some.join(" ")}`),
    /** The claims that k3span has left on those of these hosts that have one. */
    async claims(some) {
      const files = some.map((it) => `${it}/etc/rancher/k3s/k3span/owner`).join(" ");
      const script = `cd ${DATA}/hosts; for it in ${files}; do cat $it 2>/dev/null || :; done`;
      return (await lab.onHost(carrier.name, script)).stdout.match(/.+/g) ?? [];
    },
    /** The address of each SSH connection that `work` opens, whether or not it logs in. */
    async connectionsDuring(work) {
      await onCarrier(`: >${DATA}/sshd.log`);
      await work();
      const { stdout } = await lab.onHost(carrier.name, `cat ${DATA}/sshd.log`);
      return [...stdout.matchAll(/^Connection from \S+ port \d+ on (\S+)/gm)].map(([, it]) => it);
    },
  };
}
