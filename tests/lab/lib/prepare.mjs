import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ensureEngine } from "../engine/index.mjs";
import { BUNDLED_PROGRAMS, ensureBundled } from "./bundled.mjs";
import { ensureKubernetes } from "./kubernetes.mjs";
import { cacheDir } from "./layout.mjs";
import { log } from "./log.mjs";
import { installMissingPrograms, requireLinuxRoot } from "./machine.mjs";
import { allFinished } from "./process.mjs";
import { ensureReleases, STAND_IN_VERSIONS } from "./releases.mjs";
import { ensureRoot } from "./root.mjs";

/** Fills the cache, says what is real, and resolves to where everything is. */
export async function prepare() {
  requireLinuxRoot();
  await installMissingPrograms();
  const rootPromise = ensureRoot();
  const withEngine = process.env.K3SPAN_LAB_ENGINE !== "off";
  const [root, kubernetes, releases, engine] = await allFinished([
    rootPromise,
    ensureKubernetes(STAND_IN_VERSIONS),
    ensureReleases(rootPromise),
    withEngine ? ensureEngine({ cacheDir: cacheDir(), log }) : undefined,
  ]);

  // After the engine, whose build has then compiled most of what these need.
  const bundled = releases.real ? undefined : await ensureBundled();

  const programs = [
    { name: "hosts", real: true, source: "Debian 12 with systemd, sshd and sudo" },
    { name: "Kubernetes", real: true, source: readFileSync(join(kubernetes, "origin"), "utf8") },
    { name: "etcd, containerd, runc", real: true, source: "Debian" },
    {
      name: "k3s and its installer",
      real: releases.real,
      source: Object.keys(releases.folders).join(", "),
    },
    ...(bundled ? BUNDLED_PROGRAMS : []),
    { name: "k3s's download hosts", real: false, source: "the lab's own server" },
    ...(engine?.programs ?? []),
  ];
  for (const { name, real, source } of programs.sort((a, b) => b.real - a.real)) {
    log(`${real ? "real    " : "stand-in"}  ${name} (${source})`);
  }
  return { root, kubernetes, bundled, releases, engine };
}
