// An HTTP proxy that tunnels to the download hosts and refuses everything else.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { DOWNLOAD_HOSTS, SERVICES_ADDRESS } from "../lib/network.mjs";
import { PROXY_PORT, PROXY_SOURCE, proxyLogFile } from "../lib/sources.mjs";

export async function serveProxy(layout) {
  const record = ({ socket, url }, status) => {
    const entry = { client: socket.remoteAddress, target: url, status };
    appendFileSync(proxyLogFile(layout), `${JSON.stringify(entry)}\n`);
  };
  const server = createServer((request, response) => {
    record(request, 403);
    response.writeHead(403).end();
  });
  server.on("connect", (request, client, head) => {
    client.on("error", () => client.destroy());
    const allowed = DOWNLOAD_HOSTS.some((name) => request.url === `${name}:443`);
    record(request, allowed ? 200 : 403);
    if (allowed) tunnel(client, head);
    else client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(server.listen(PROXY_PORT, SERVICES_ADDRESS), "listening");
}

function tunnel(client, head) {
  const upstream = connect({ host: SERVICES_ADDRESS, port: 443, localAddress: PROXY_SOURCE });
  client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  upstream.write(head);
  pipeline(client, upstream, client, () => upstream.destroy());
}
