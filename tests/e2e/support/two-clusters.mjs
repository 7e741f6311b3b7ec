// An orchestrator's use of the library. It runs in the lab, and prints only what it found.
import { ClusterManager } from "../../../dist/automation/index.js";

const { ssh, hosts } = JSON.parse(process.argv[2]);
const globals = () =>
  JSON.stringify([process.env, process.cwd(), process.umask(), process.listenerCount("SIGINT")]);
const before = globals();
const manager = new ClusterManager();
const events = [];

const abort = new AbortController();
const found = (cluster, host, signal) =>
  manager.addNode({
    ...{ cluster, name: "main", role: "master", host, ssh, signal },
    onProgress({ node, step, state }) {
      events.push(`${cluster} ${node} ${step} ${state}`);
      if (signal && state === "started") abort.abort();
    },
  });

const [, stopped] = await Promise.all([
  found("east", hosts[0]),
  found("west", hosts[1], abort.signal).catch(({ code }) => code),
]);
const states = (await manager.list()).clusters.map(
  ({ clusterName, state }) => `${clusterName} ${state}`,
);
await Promise.all(["east", "west"].map((cluster) => manager.destroy({ cluster })));
console.log(JSON.stringify({ events, stopped, states, sameGlobals: globals() === before }));
