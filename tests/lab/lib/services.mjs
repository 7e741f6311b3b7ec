import { readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { inGroup, memberGroup } from "./cgroups.mjs";
import { source } from "./layout.mjs";
import { inHub, RESOLV_CONF } from "./network.mjs";
import { hasExited, startDetached, waitUntil } from "./process.mjs";

/** The files that `lab exec` mounts over those in /etc, so that it asks the lab's name server. */
export const resolverDir = (layout) => join(layout.dir, "resolver");

/** Starts the name and download servers in the hub. */
export async function startServices(layout) {
  const dir = resolverDir(layout);
  await mkdir(dir);
  await writeFile(join(dir, "resolv.conf"), RESOLV_CONF);
  await writeFile(join(dir, "hosts"), "127.0.0.1 localhost\n::1 localhost\n");
  await writeFile(join(dir, "nsswitch.conf"), "passwd: files\ngroup: files\nhosts: files dns\n");

  const logFile = join(layout.dir, "services.log");
  const command = [process.execPath, source("services/main.mjs"), layout.name];
  const child = startDetached(
    [...inGroup(memberGroup(layout, "services")), ...inHub(layout), ...command],
    logFile,
  );
  await waitUntil("the lab's download server", 60, () => {
    const output = readFileSync(logFile, "utf8");
    if (hasExited(child)) throw new Error(`The lab's download server stopped:\n${output}`);
    return output.includes("listening");
  });
}
