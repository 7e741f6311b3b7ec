// Where k3s and images come from when the usual download hosts are out of reach.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ARCH } from "./kubernetes.mjs";
import { SERVICES_ADDRESS } from "./network.mjs";

export const MIRROR_PORT = 8080;
export const PROXY_PORT = 3128;
export const REGISTRY_PORT = 5000;
/** The proxy connects from this address, which `setDownloads(false)` lets through. */
export const PROXY_SOURCE = "127.0.0.3";

export const serviceUrl = (port) => `http://${SERVICES_ADDRESS}:${port}`;

export const REGISTRY = {
  url: serviceUrl(REGISTRY_PORT),
  username: "lab-puller",
  password: "lab-registry-password",
};

const CHECKSUMS = `sha256sum-${ARCH}.txt`;

export const sha256 = (content) => createHash("sha256").update(content).digest("hex");

const assetsIn = (folder) => readdirSync(folder).filter((file) => file.startsWith("k3s"));

/** The content of one of a release's files, or undefined if there is none such. */
export function releaseAsset({ folders }, version, name) {
  if (!Object.hasOwn(folders, version)) return undefined;
  const files = assetsIn(folders[version]);
  const content = (file) => readFileSync(join(folders[version], file));
  if (name === CHECKSUMS) {
    return files.map((file) => `${sha256(content(file))}  ${file}\n`).join("");
  }
  return files.includes(name) ? content(name) : undefined;
}

/** Fills a folder as a download would, so nothing in it is executable. */
export function releaseFolder(layout, releases, version) {
  if (!Object.hasOwn(releases.folders, version)) {
    throw new Error(`The lab has ${Object.keys(releases.folders).join(", ")}, not ${version}.`);
  }
  const dir = join(layout.dir, "releases", version);
  mkdirSync(dir, { recursive: true });
  // Users take one form of the image archive, the smallest.
  const assets = assetsIn(releases.folders[version]);
  const smallest = assets.find((file) => file.endsWith(".tar.zst"));
  const wanted = (file) => !file.includes(".tar") || file === (smallest ?? file);
  for (const name of [...assets.filter(wanted), CHECKSUMS]) {
    writeFileSync(join(dir, name), releaseAsset(releases, version, name));
  }
  writeFileSync(join(dir, "install.sh"), readFileSync(releases.installer));
  return dir;
}

export const proxyLogFile = (layout) => join(layout.dir, "proxy.log");

export function readProxyLog(layout) {
  const file = proxyLogFile(layout);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}
