// What goes wrong on the lab's hosts, at a moment that a test picks.
import { succeeds } from "./cluster.mjs";
import { shell } from "./hosts.mjs";

/** Resolves once a shell's `condition` holds on the host, and `then` has run there. */
export const when = (lab, host, condition, then = ":") =>
  shell(
    lab,
    host,
    `deadline=$(($(date +%s) + 600))
    until ${condition}; do [ "$(date +%s)" -lt $deadline ] || exit; sleep 0.1; done
    ${then}`,
  );

/** Ends the host's SSH sessions, and not the commands in them. */
export const dropConnections = (lab, host, condition) =>
  when(
    lab,
    host,
    condition,
    `kill -9 $(ss -Hntp state established sport = :22 | grep -o 'pid=[0-9]*' | cut -d= -f2)`,
  );

/** Cuts the power, and restores it. */
export async function reboot(lab, host, condition) {
  await when(lab, host, condition);
  await lab.stopHost(host.name);
  await lab.startHost(host.name);
}

/** Puts a folder on a disk that has no room left. Gives a function that frees it. */
export async function fillDisk(lab, host, folder) {
  await shell(
    lab,
    host,
    `set -e; mkdir -p ${folder} /mnt/small; mount -t tmpfs -o size=1m tmpfs /mnt/small
    cp -a ${folder}/. /mnt/small; cat /dev/zero >/mnt/small/filler || :; mount --bind /mnt/small ${folder}`,
  );
  return () =>
    shell(
      lab,
      host,
      `set -e; umount ${folder}; rm /mnt/small/filler; cp -a /mnt/small/. ${folder}; umount /mnt/small`,
    );
}

/** Resets connections to a port of a host, or of the lab's loopback. Gives a function that ends that. */
export async function closePort(lab, host, port) {
  const run = (script) =>
    host ? shell(lab, host, script) : succeeds(lab.exec(["sh", "-c", script]));
  await run(`nft 'add table inet fault; add chain inet fault in { type filter hook input priority -9; }
    add rule inet fault in tcp dport ${port} reject with tcp reset'`);
  return () => run("nft delete table inet fault");
}

/** Runs the pod "stubborn" on a node, under a budget that lets no one evict it. */
export async function pinPod(cluster, node) {
  const overrides = JSON.stringify({ spec: { nodeName: node, terminationGracePeriodSeconds: 1 } });
  const image = "--image=docker.io/library/busybox:1.37";
  await cluster.kubectl("run", "stubborn", image, "--overrides", overrides, "--", "sleep", "1d");
  await cluster.kubectl(
    "create",
    "pdb",
    "stubborn",
    "--selector=run=stubborn",
    "--min-available=1",
  );
  await cluster.kubectl("wait", "--for=condition=Ready", "pod/stubborn", "--timeout=3m");
}

/** Runs a Deployment of one pod that only this node may hold. Its label `app` is its name. */
export async function deployOn(cluster, node, name) {
  const labels = { app: name };
  const pod = {
    nodeSelector: { "kubernetes.io/hostname": node },
    terminationGracePeriodSeconds: 0,
    containers: [{ name, image: "busybox:1.37", command: ["sleep", "1d"] }],
  };
  const input = JSON.stringify({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
  });
  const create = ["kubectl", "--kubeconfig", cluster.kubeconfig, "create", "-f", "-"];
  await succeeds(cluster.run(create, { input }));
  await cluster.kubectl("wait", "--for=condition=Available", `deployment/${name}`, "--timeout=3m");
}

/** Makes a node's drain fail, by the budget "anchor". Gives a function that ends that. */
export async function blockDrain(cluster, node) {
  await deployOn(cluster, node, "anchor");
  await cluster.kubectl("create", "pdb", "anchor", "--selector=app=anchor", "--min-available=1");
  const healthy = "--for=jsonpath={.status.currentHealthy}=1";
  await cluster.kubectl("wait", healthy, "pdb/anchor", "--timeout=3m");
  return () => cluster.kubectl("delete", "pdb,deployment", "anchor");
}
