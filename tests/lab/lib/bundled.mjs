// The programs that k3s has built in or pulls as images, from ../bundled.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cached } from "./cache.mjs";
import { source } from "./layout.mjs";
import { log } from "./log.mjs";
import { findProgram, run } from "./process.mjs";

const MODULE = source("bundled");
// A module of its own, as it needs other versions of gRPC and etcd's API.
const KINE = source("kine");
// The engine's flags, so that Go reuses the packages that it compiled for that.
const FLAGS = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w"];

export const BUNDLED_PROGRAMS = [
  { name: "flannel, wireguard-go", real: true, source: "Go modules" },
  { name: "CoreDNS, local-path-provisioner", real: true, source: "Go modules" },
  { name: "kine, SQLite", real: true, source: "Go modules" },
  { name: "flannel's CNI plugin, metrics-server", real: false, source: "tests/lab/bundled" },
];

const go = (...args) =>
  run(["go", ...args], { cwd: MODULE, env: { CGO_ENABLED: "0", GOWORK: "off" } });

/** Resolves to a folder with each of the module's commands and tools. */
export function ensureBundled() {
  return cached("bundled", { sources: [MODULE, KINE] }, async (dir) => {
    if (!findProgram("go")) throw new Error("The lab builds flannel with Go. Install Go.");
    log("building flannel, CoreDNS, kine and local-path-provisioner (a few minutes, once)");
    const started = Date.now();
    const overlay = await overlayWireGuardBackend(dir);
    await go("build", ...FLAGS, `-overlay=${overlay.file}`, "-o", `${dir}/`, "./...", "tool");
    await go("-C", KINE, "build", ...FLAGS, "-o", `${dir}/`, ".");
    await Promise.all([overlay.file, ...overlay.copies].map((file) => rm(file)));
    await run(["chmod", "-R", "a+rX", dir]);
    log(`built them in ${Math.round((Date.now() - started) / 1000)} s`);
  });
}

/** See ../bundled/flannel/wireguard/link.go. */
async function overlayWireGuardBackend(dir) {
  const flannel = JSON.parse(await go("mod", "download", "-json", "github.com/flannel-io/flannel"));
  const backend = join(flannel.Dir, "pkg/backend/wireguard");
  const replacements = {};
  for (const name of await readdir(backend)) {
    const code = await readFile(join(backend, name), "utf8");
    await writeFile(join(dir, name), code.replaceAll("netlink.LinkAdd(", "addLink("));
    replacements[join(MODULE, "flannel/wireguard", name)] = join(dir, name);
  }
  const file = join(dir, "overlay.json");
  await writeFile(file, JSON.stringify({ Replace: replacements }));
  return { file, copies: Object.values(replacements) };
}
