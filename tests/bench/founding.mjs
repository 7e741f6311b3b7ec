// Three servers and three workers, from fresh hosts to Ready.
import { join } from "node:path";
import { succeeds, TestCluster } from "../e2e/support/cluster.mjs";
import { shell } from "../e2e/support/hosts.mjs";
import { plainSsh, seconds } from "./measure.mjs";

const SLOW_DOWNLOAD = `cat >/usr/local/bin/curl <<'SCRIPT'
#!/bin/sh
case $* in */releases/download/*/k3s) sleep 10 ;; esac
exec /usr/bin/curl "$@"
SCRIPT
chmod +x /usr/local/bin/curl`;

async function slowHosts(stage) {
  const lab = await stage.freshLab(6);
  await Promise.all(lab.hosts.map((host) => shell(lab, host, SLOW_DOWNLOAD)));
  return lab;
}

async function byK3span(stage) {
  const lab = await slowHosts(stage);
  const cluster = new TestCluster(lab, "bench", { ownBackend: false });
  const roles = ["master", "ha", "ha", "worker", "worker", "worker"];
  cluster.configure({
    ssh: { user: lab.user, keyPath: lab.keyPath },
    k3s: { version: lab.versions.at(-1) },
    reach: "private",
    nodes: Object.fromEntries(
      lab.hosts.map(({ name, address }, index) => [name, { role: roles[index], host: address }]),
    ),
  });
  return seconds(() => succeeds(cluster.k3span("up", "--yes", "--dir", ".")));
}

async function byScript(stage, order) {
  const lab = await slowHosts(stage);
  const script = join(import.meta.dirname, "plain-cluster.sh");
  const env = { SSH: plainSsh(lab), VERSION: lab.versions.at(-1) };
  const addresses = lab.hosts.map(({ address }) => address);
  return seconds(() => succeeds(lab.exec(["sh", script, order, ...addresses], { env })));
}

// Both rows have the same work of k3span's beside their baselines.
const ourRuns = [];

const against = (order) => async (stage, index) => ({
  ours: (ourRuns[index] ??= await byK3span(stage)),
  baseline: await byScript(stage, order),
});

export const foundingRows = [
  { name: "cluster-vs-serial-ssh", target: 0.45, run: against("serial") },
  { name: "cluster-vs-best-ssh", target: 1.1, run: against("overlapped") },
];
