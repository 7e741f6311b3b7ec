// What tests look at on the lab's hosts, as root and without SSH.
import assert from "node:assert/strict";
import { parse } from "yaml";
import { succeeds } from "./cluster.mjs";

export const shell = (lab, host, script) => succeeds(lab.onHost(host.name, script));

export async function k3sConfig(lab, host) {
  return parse(await shell(lab, host, "cat /etc/rancher/k3s/config.yaml"));
}

/** For each host, an id that changes whenever its k3s starts. */
export async function k3sRuns(lab, hosts) {
  const script = "systemctl show -p InvocationID --value k3s k3s-agent | tr -d '\\n'";
  const runs = await Promise.all(hosts.map((host) => shell(lab, host, script)));
  for (const run of runs) assert.match(run, /^[0-9a-f]{32}$/);
  return runs;
}

/** When each host's k3s last began to stop, and when it was up again. */
export function outages(lab, hosts) {
  const script = `systemctl -q is-enabled k3s 2>/dev/null && unit=k3s || unit=k3s-agent
    for what in Exit Enter; do systemctl show --value -p Active\${what}TimestampMonotonic $unit; done`;
  return Promise.all(
    hosts.map(async (host) => (await shell(lab, host, script)).trim().split("\n").map(Number)),
  );
}

/** The node names of etcd's members, asked of etcd itself. */
export async function etcdMembers(lab, host) {
  const script = `cd /var/lib/rancher/k3s/server/tls/etcd
    curl -sfk --cert client.crt --key client.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`;
  const { members } = JSON.parse(await shell(lab, host, script));
  return members
    .map(({ name, isLearner }) => name.slice(0, -9) + (isLearner ? " (learner)" : ""))
    .sort();
}

export async function assertClean(lab, host) {
  const script = `find /etc /usr/local /var/lib /run /tmp /root /home -xdev \\
      \\( -name '*k3s*' -o -name rancher -o -name kubelet \\) -not -path '*k3span-lab*' -not -path '/run/systemd/*' -prune -print
    pgrep -l 'k3s|kube|etcd|containerd' || true`;
  assert.equal(await shell(lab, host, script), "", `${host.name} is not clean`);
}
