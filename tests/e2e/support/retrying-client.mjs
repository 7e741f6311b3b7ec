// Run inside the lab: reads from the API at a kubeconfig's address until stdin closes, as a client
// that tries each request twice. Then prints how many it made, repeated and gave up.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, get } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { apiCredentials } from "../../../dist/core/k3s/kubeconfig.js";

const { server, ...tls } = apiCredentials(readFileSync(process.argv[2], "utf8"));
const agent = new Agent({ ...tls, keepAlive: true });

async function read() {
  const signal = AbortSignal.timeout(20_000);
  const asked = get(`${server}/api/v1/namespaces/default`, { agent, signal });
  const [response] = await once(asked, "response");
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(body);
}

const report = { requests: 0, retried: 0, failures: [] };
let isReading = true;
process.stdin.on("end", () => (isReading = false)).resume();
while (isReading) {
  report.requests++;
  await read()
    .catch(() => (report.retried++, read()))
    .catch((error) => report.failures.push(`${new Date().toISOString()} ${error.message}`));
  await sleep(100);
}
console.log(JSON.stringify(report));
agent.destroy();
