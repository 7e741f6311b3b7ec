// An instance's first disk: a lab host's, with the cloud's login and a stand-in for cloud-init.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createHost } from "../../lib/hosts.mjs";
import { LAB_USER, source } from "../../lib/layout.mjs";
import { run } from "../../lib/process.mjs";
import { keysIn, scriptOf } from "./user-data.mjs";

export async function createDisk(layout, tools, device) {
  const { hostname, user, keys, userData = "" } = device.guest;
  await createHost(layout, tools, device);
  const dir = layout.hostDir(device);
  const files = {
    "upper/etc/hostname": `${hostname}\n`,
    "upper/etc/hosts": `127.0.0.1 localhost\n127.0.1.1 ${hostname}\n::1 localhost\n`,
    [`upper/usr/lib/k3span-lab/${LAB_USER}.pub`]: "",
    "var-lib/cloud/instance/user": user,
    "var-lib/cloud/instance/authorized_keys": [...keys, ...keysIn(userData)]
      .map((key) => `${key.trim()}\n`)
      .join(""),
    "var-lib/cloud/instance/user-data.txt": userData,
    "var-lib/cloud/instance/user-data.sh": scriptOf(userData),
  };
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content);
  }
  await run(["cp", "-R", `${source("clouds/machines/guest")}/.`, join(dir, "upper")]);
  await run(["chmod", "-R", "u=rwX,go=rX", join(dir, "upper")]);
}
