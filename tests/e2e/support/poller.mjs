// Run inside the lab: asks every server for the example app's pods until stdin closes, then
// prints how many rounds there were, and those in which no server answered or no pod was ready.
import { readFileSync } from "node:fs";
import { Agent, get } from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { apiCredentials } from "../../../dist/core/k3s/kubeconfig.js";

const [kubeconfig, ...servers] = process.argv.slice(2);
const agent = new Agent({ ...apiCredentials(readFileSync(kubeconfig, "utf8")), keepAlive: true });

const podsFrom = (server) =>
  new Promise((resolve, reject) => {
    const url = `https://${server}:6443/api/v1/namespaces/hello/pods`;
    get(url, { agent, signal: AbortSignal.timeout(20_000) }, (response) =>
      json(response).then(({ items }) => (items ? resolve(items) : reject()), reject),
    ).on("error", reject);
  });

const serves = ({ metadata, status }) =>
  !metadata.deletionTimestamp &&
  status.conditions?.some((it) => it.type === "Ready" && it.status === "True");

const report = { rounds: 0, withoutApi: 0, withoutPod: 0 };
let polling = true;
process.stdin.on("end", () => (polling = false)).resume();
while (polling) {
  const pods = await Promise.any(servers.map(podsFrom)).catch(() => undefined);
  report.rounds++;
  if (!pods) report.withoutApi++;
  else if (!pods.some(serves)) report.withoutPod++;
  await sleep(500);
}
console.log(JSON.stringify(report));
agent.destroy();
