// `k3span autoscale` in the lab, and pods for it to act on.
import { succeeds } from "./cluster.mjs";
import { start } from "./interrupt.mjs";

const parseLines = (text) => text.split("\n").slice(0, -1).map(JSON.parse);

/** The decisions of one pass. */
export async function onePass(cluster, ...flags) {
  return parseLines(await succeeds(cluster.k3span("autoscale", "--once", "--json", ...flags)));
}

/** Runs until `stop()`, which gives its exit code. `decisions()` are those so far. */
export function startAutoscaler(cluster, ...flags) {
  const running = start(cluster, ["autoscale", "--json", ...flags]);
  let stdout = "";
  running.child.stdout.on("data", (chunk) => (stdout += chunk));
  const stop = async () => {
    if (running.child.exitCode === null && running.child.signalCode === null)
      process.kill(-running.pid, "SIGTERM");
    return (await running.ended)[0];
  };
  return Object.assign(running, { decisions: () => parseLines(stdout), stop });
}

export function apply(cluster, ...items) {
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  const argv = ["kubectl", "--kubeconfig", cluster.kubeconfig, "apply", "-f", "-"];
  return succeeds(cluster.run(argv, { input }));
}

export const podSpec = (cpu, more) => ({
  terminationGracePeriodSeconds: 0,
  containers: [
    {
      name: "idle",
      image: "busybox:1.37",
      command: ["sleep", "9999"],
      resources: { requests: { cpu } },
    },
  ],
  ...more,
});

export const barePod = (name, spec) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, labels: { app: name } },
  spec,
});

export const deployment = (name, replicas, spec) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec },
  },
});
