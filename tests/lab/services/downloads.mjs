// Answers as k3s's three download hosts do: the installer, the channels and the release files.
// In a lab with a tailnet, it also has Tailscale's installer and package.
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { layoutOf, source } from "../lib/layout.mjs";
import { SERVICES_ADDRESS } from "../lib/network.mjs";
import { releaseAsset } from "../lib/sources.mjs";
import { readState } from "../lib/state.mjs";
import { answering, NOT_FOUND } from "./http.mjs";

const ROUTES = [
  [/^get\.k3s\.io\/$/, ({ tools }) => ({ body: readFileSync(tools.releases.installer) })],
  [/^update\.k3s\.io\/v1-release\/channels\/?$/, listChannels],
  [/^update\.k3s\.io\/v1-release\/channels\/([^/]+)$/, followChannel],
  [/^github\.com\/k3s-io\/k3s\/releases\/tag\/([^/]+)$/, releasePage],
  [/^github\.com\/k3s-io\/k3s\/releases\/download\/([^/]+)\/([^/]+)$/, releaseFile],
  [/^tailscale\.com\/install\.sh$/, tailscaleInstaller],
  [/^pkgs\.tailscale\.com\/stable\/tailscale\.deb$/, tailscaleRelease],
];

const damageMarker = (layout) => join(layout.dir, "damaged-downloads");

/** Whether a lab's downloads of the k3s binary lack their second half. */
export function damageDownloads(labName, damaged) {
  const marker = damageMarker(layoutOf(labName));
  if (damaged) writeFileSync(marker, "");
  else rmSync(marker, { force: true });
}

export async function serveDownloads(layout) {
  const tls = { cert: readFileSync(layout.serverCert), key: readFileSync(layout.serverKey) };
  const server = createServer(
    tls,
    answering((request) => answer(layout, request)),
  );
  await once(server.listen(443, SERVICES_ADDRESS), "listening");
}

function answer(layout, request) {
  const url = new URL(request.url, `https://${request.headers.host}`);
  for (const [pattern, handler] of ROUTES) {
    const match = pattern.exec(url.hostname + decodeURIComponent(url.pathname));
    const isDamaged = existsSync(damageMarker(layout));
    if (match) return handler({ ...readState(layout), isDamaged }, ...match.slice(1));
  }
  return NOT_FOUND;
}

function listChannels({ channels }) {
  const data = Object.entries(channels).map(([id, latest]) => ({
    id,
    type: "channel",
    name: id,
    latest,
  }));
  return {
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ type: "collection", resourceType: "channels", data }),
  };
}

function followChannel({ channels }, name) {
  if (!Object.hasOwn(channels, name)) return NOT_FOUND;
  const location = `https://github.com/k3s-io/k3s/releases/tag/${channels[name]}`;
  return { status: 302, headers: { location } };
}

function releasePage({ tools }, version) {
  return Object.hasOwn(tools.releases.folders, version)
    ? { body: `Release ${version}\n` }
    : NOT_FOUND;
}

function releaseFile({ tools, isDamaged }, version, name) {
  const body = releaseAsset(tools.releases, version, name);
  if (!body) return NOT_FOUND;
  return {
    body: isDamaged && /^k3s(-arm\w*)?$/.test(name) ? body.slice(0, body.length / 2) : body,
  };
}

function tailscaleInstaller({ tailscalePackage }) {
  return tailscalePackage ? { body: readFileSync(source("tailnet/install.sh")) } : NOT_FOUND;
}

function tailscaleRelease({ tailscalePackage }) {
  return tailscalePackage ? { body: readFileSync(tailscalePackage) } : NOT_FOUND;
}
