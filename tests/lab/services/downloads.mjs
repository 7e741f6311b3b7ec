// Answers as k3s's three download hosts do: the installer, the channels and the release files.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { ARCH } from "../lib/kubernetes.mjs";
import { SERVICES_ADDRESS } from "../lib/network.mjs";
import { readState } from "../lib/state.mjs";

const NOT_FOUND = { status: 404, body: "Not Found" };

const ROUTES = [
  [/^get\.k3s\.io\/$/, ({ tools }) => ({ body: readFileSync(tools.releases.installer) })],
  [/^update\.k3s\.io\/v1-release\/channels\/?$/, listChannels],
  [/^update\.k3s\.io\/v1-release\/channels\/([^/]+)$/, followChannel],
  [/^github\.com\/k3s-io\/k3s\/releases\/tag\/([^/]+)$/, releasePage],
  [/^github\.com\/k3s-io\/k3s\/releases\/download\/([^/]+)\/([^/]+)$/, releaseFile],
];

export async function serveDownloads(layout) {
  const tls = { cert: readFileSync(layout.serverCert), key: readFileSync(layout.serverKey) };
  const server = createServer(tls, (request, response) => {
    const { status = 200, headers, body = "" } = answer(layout, request);
    const { method, url, socket } = request;
    process.stdout.write(
      `${socket.remoteAddress} ${method} ${request.headers.host}${url} ${status}\n`,
    );
    response.writeHead(status, { "content-length": Buffer.byteLength(body), ...headers }).end(body);
  });
  await once(server.listen(443, SERVICES_ADDRESS), "listening");
}

function answer(layout, request) {
  try {
    const url = new URL(request.url, `https://${request.headers.host}`);
    for (const [pattern, handler] of ROUTES) {
      const match = pattern.exec(url.hostname + decodeURIComponent(url.pathname));
      if (match) return handler(readState(layout), ...match.slice(1));
    }
    return NOT_FOUND;
  } catch (error) {
    return { status: 500, body: error.message };
  }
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
  return tools.releases.versions.includes(version) ? { body: `Release ${version}\n` } : NOT_FOUND;
}

function releaseFile({ tools }, version, name) {
  if (!tools.releases.versions.includes(version)) return NOT_FOUND;
  const folder = tools.releases.folders[version];
  const files = readdirSync(folder).filter((file) => file.startsWith("k3s"));
  const content = (file) => readFileSync(join(folder, file));
  if (name === `sha256sum-${ARCH}.txt`) {
    const line = (file) => `${createHash("sha256").update(content(file)).digest("hex")}  ${file}\n`;
    return { body: files.map(line).join("") };
  }
  return files.includes(name) ? { body: content(name) } : NOT_FOUND;
}
