// Runs the control server in the hub, and calls it as its admin.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { inGroup, killGroup, memberGroup } from "../lib/cgroups.mjs";
import { issueCertificate } from "../lib/credentials.mjs";
import { inHub, ip, LOGIN_SERVER, SERVICES_ADDRESS } from "../lib/network.mjs";
import { hasExited, startDetached, waitUntil } from "../lib/process.mjs";

const folderOf = (layout) => join(layout.dir, "tailnet");
const socketOf = (layout) => join(folderOf(layout), "admin.sock");

/** Replaces the lab's earlier control server, if it has one. */
export async function startControlServer(layout, program) {
  const group = memberGroup(layout, "tailnet");
  const dir = folderOf(layout);
  await killGroup(group);
  await rm(dir, { recursive: true, force: true });
  await mkdir(dir);

  const [cert, key, logFile] = ["tls.crt", "tls.key", "control.log"].map((name) => join(dir, name));
  await issueCertificate(layout, [LOGIN_SERVER.name], cert, key);
  await ip(layout, "hub", [`address replace ${LOGIN_SERVER.address}/32 dev lo`]);
  const command = [
    ...[program, `-hostname=${LOGIN_SERVER.name}`, `-address=${LOGIN_SERVER.address}`],
    ...[`-cert=${cert}`, `-key=${key}`, `-resolver=${SERVICES_ADDRESS}`],
    `-admin-socket=${socketOf(layout)}`,
  ];
  const child = startDetached([...inGroup(group), ...inHub(layout), ...command], logFile);
  await waitUntil("the tailnet's control server", 60, () => {
    const output = readFileSync(logFile, "utf8");
    if (hasExited(child)) throw new Error(`The tailnet's control server stopped:\n${output}`);
    return /^listening$/m.test(output);
  });
}

export async function callAsAdmin(layout, method, path, body) {
  const options = { socketPath: socketOf(layout), method, path, agent: false };
  const [response] = await once(request(options).end(JSON.stringify(body)), "response");
  const answer = await json(response);
  if (response.statusCode !== 200) throw new Error(`${method} ${path}: ${answer.message}`);
  return answer;
}
