// A read-only OCI registry with one image, behind basic authentication.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { SERVICES_ADDRESS } from "../lib/network.mjs";
import { REGISTRY, REGISTRY_PORT, sha256 } from "../lib/sources.mjs";
import { readState } from "../lib/state.mjs";
import { answering, NOT_FOUND } from "./http.mjs";

const REPOSITORY = "/v2/private/busybox";
const TAG = "1.37";
const AUTHORIZATION = `Basic ${btoa(`${REGISTRY.username}:${REGISTRY.password}`)}`;

export async function serveRegistry(layout) {
  let paths;
  const answer = ({ method, url, headers }) => {
    if (headers.authorization !== AUTHORIZATION) {
      return { status: 401, headers: { "www-authenticate": 'Basic realm="lab"' } };
    }
    if (method !== "GET" && method !== "HEAD") return { status: 405 };
    paths ??= pathsOf(join(readState(layout).tools.root, "usr/lib/k3span-lab/images.tar"));
    return paths.get(url.split("?")[0]) ?? NOT_FOUND;
  };
  await once(createServer(answering(answer)).listen(REGISTRY_PORT, SERVICES_ADDRESS), "listening");
}

function pathsOf(archive) {
  const extract = (file) => execFileSync("tar", ["-xOf", archive, file], { maxBuffer: Infinity });
  // A date of its own gives the image an id that no node has yet.
  const settings = { ...JSON.parse(extract("busybox.json")), created: new Date().toISOString() };
  const config = blob("config.v1+json", JSON.stringify(settings));
  const layer = blob("layer.v1.tar", extract("layer.tar"));
  const manifest = blob(
    "manifest.v1+json",
    JSON.stringify({ schemaVersion: 2, config: config.descriptor, layers: [layer.descriptor] }),
  );
  return new Map([
    ["/v2/", { body: "{}" }],
    [`${REPOSITORY}/manifests/${TAG}`, manifest],
    [`${REPOSITORY}/manifests/${manifest.descriptor.digest}`, manifest],
    ...[config, layer].map((part) => [`${REPOSITORY}/blobs/${part.descriptor.digest}`, part]),
  ]);
}

function blob(kind, body) {
  const mediaType = `application/vnd.oci.image.${kind}`;
  const digest = `sha256:${sha256(body)}`;
  return {
    descriptor: { mediaType, digest, size: Buffer.byteLength(body) },
    headers: { "content-type": mediaType, "docker-content-digest": digest },
    body,
  };
}
