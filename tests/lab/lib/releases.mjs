// What the download server offers: the stand-in's releases, or the real one in K3SPAN_LAB_K3S.
import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { cached } from "./cache.mjs";
import { ARCH } from "./kubernetes.mjs";
import { source } from "./layout.mjs";
import { log } from "./log.mjs";
import { findProgram, run } from "./process.mjs";

/** Its kubelet refuses control groups v1, so no channel but its minor's leads to it. */
const NEXT_MINOR = "v1.35.3+k3s1";
export const STAND_IN_VERSIONS = ["v1.33.7+k3s3", "v1.34.2+k3s1", "v1.34.3+k3s1", NEXT_MINOR];

const BINARY = ARCH === "amd64" ? "k3s" : `k3s-${ARCH}`;
const ARCHIVES = ["tar", "tar.gz", "tar.zst"];
const VERSION_PLACEHOLDER = "<release tag, padded to 32 byte>";

/** Resolves to `{ real, installer, versions, nextMinor, channels, folders }`; `folders` is by version. */
export async function ensureReleases(rootPromise) {
  const folder = process.env.K3SPAN_LAB_K3S;
  return folder ? realRelease(resolve(folder)) : standInReleases(rootPromise);
}

async function realRelease(folder) {
  for (const file of [BINARY, "install.sh"]) {
    if (!existsSync(join(folder, file)))
      throw new Error(`K3SPAN_LAB_K3S: no ${file} in ${folder}.`);
  }
  const [, version] = /version (\S+)/.exec(await run([join(folder, BINARY), "--version"]));
  return describe(true, join(folder, "install.sh"), { [version]: folder });
}

async function standInReleases(rootPromise) {
  const build = await cached("k3s", { sources: [source("k3s")] }, compile);
  const root = await rootPromise;
  const key = [basename(build), basename(root), ...STAND_IN_VERSIONS];
  const dir = await cached("releases", { key, sources: [source("installer")] }, async (draft) => {
    await copyFile(source("installer/install.sh"), join(draft, "install.sh"));
    for (const version of STAND_IN_VERSIONS) await publish(join(draft, version), build, root);
  });
  const folders = STAND_IN_VERSIONS.map((version) => [version, join(dir, version)]);
  return describe(false, join(dir, "install.sh"), Object.fromEntries(folders), NEXT_MINOR);
}

async function compile(dir) {
  if (!findProgram("go")) throw new Error("The lab builds its k3s stand-in with Go. Install Go.");
  log("building the k3s stand-in");
  await run(
    ["go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", join(dir, "k3s"), "."],
    {
      cwd: source("k3s"),
      env: { CGO_ENABLED: "0" },
    },
  );
}

async function publish(dir, build, root) {
  await mkdir(dir);
  const binary = await readFile(join(build, "k3s"));
  const tag = basename(dir).padEnd(VERSION_PLACEHOLDER.length);
  binary.write(tag, binary.indexOf(VERSION_PLACEHOLDER));
  await writeFile(join(dir, BINARY), binary);
  for (const suffix of ARCHIVES) {
    const images = join(root, `usr/lib/k3span-lab/images.${suffix}`);
    await copyFile(images, join(dir, `k3s-airgap-images-${ARCH}.${suffix}`));
  }
}

function describe(real, installer, folders, nextMinor) {
  const all = Object.keys(folders);
  const versions = all.filter((version) => version !== nextMinor);
  const newest = versions.at(-1);
  const byMinor = all.map((version) => [/^v\d+\.\d+/.exec(version)[0], version]);
  const channels = { stable: newest, latest: newest, testing: newest };
  return {
    real,
    installer,
    versions,
    nextMinor,
    folders,
    channels: { ...channels, ...Object.fromEntries(byMinor) },
  };
}
