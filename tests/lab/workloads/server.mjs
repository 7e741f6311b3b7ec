// One HTTPS server in the lab: `server.mjs FOLDER`, where FOLDER has its certificate and chart.tgz.
// It is a chart repository, an OCI registry, and a webhook that labels all that it admits.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const file = (name) => join(process.argv[2], name);
const chart = readFileSync(file("chart.tgz"));
const metadata = { apiVersion: "v2", name: "vet", version: "1.0.0" };
const config = Buffer.from(JSON.stringify(metadata));
const digest = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
const blob = (mediaType, bytes) => ({ mediaType, digest: digest(bytes), size: bytes.length });
const manifestType = "application/vnd.oci.image.manifest.v1+json";
const manifest = JSON.stringify({
  schemaVersion: 2,
  mediaType: manifestType,
  config: blob("application/vnd.cncf.helm.config.v1+json", config),
  layers: [blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", chart)],
});

const pages = {
  "/index.yaml": JSON.stringify({
    apiVersion: "v1",
    entries: { vet: [{ ...metadata, urls: ["vet.tgz"] }] },
  }),
  "/vet.tgz": chart,
  "/v2/": "{}",
  "/v2/vet/tags/list": JSON.stringify({ name: "vet", tags: [metadata.version] }),
  [`/v2/vet/manifests/${metadata.version}`]: manifest,
  [`/v2/vet/manifests/${digest(manifest)}`]: manifest,
  [`/v2/vet/blobs/${digest(config)}`]: config,
  [`/v2/vet/blobs/${digest(chart)}`]: chart,
};

async function review(request) {
  const { apiVersion, kind, request: asked } = await json(request);
  const labels = { ...asked.object?.metadata.labels, vetted: "yes" };
  const patch = btoa(JSON.stringify([{ op: "add", path: "/metadata/labels", value: labels }]));
  const change = request.url.startsWith("/mutate") && { patchType: "JSONPatch", patch };
  return JSON.stringify({
    apiVersion,
    kind,
    response: { uid: asked.uid, allowed: true, ...change },
  });
}

const tls = { cert: readFileSync(file("cert.pem")), key: readFileSync(file("key.pem")) };
const server = createServer(tls, async (request, response) => {
  const isReview = request.method === "POST";
  if (isReview && !existsSync(file("open"))) return response.writeHead(503).end();
  const body = isReview ? await review(request) : pages[request.url];
  if (!body) return response.writeHead(404).end();
  const headers = {
    "content-type": body === manifest ? manifestType : "application/json",
    "content-length": Buffer.byteLength(body),
    "docker-content-digest": digest(body),
  };
  response.writeHead(200, headers).end(body);
});
server.listen(0, () => console.log(server.address().port));
