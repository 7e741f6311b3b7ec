// The one call of Hetzner's own API that its provider has no resource for.
import { once } from "node:events";
import { createServer } from "node:http";

/** On the hub's loopback. */
export const API_PORT = 5081;

export async function serveHetznerApi(world) {
  const server = createServer(async ({ method, url, headers }, response) => {
    const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
    const [, id] = /^\/v1\/servers\/(\d+)\/actions\/poweron$/.exec(url) ?? [];
    if (!/^Bearer \S{64}$/.test(headers.authorization))
      return answer(401, { error: { code: "unauthorized" } });
    const account = method === "POST" && world.holderOf(id);
    if (!account) return answer(404, { error: { code: "not_found" } });
    await account.power(id, true);
    answer(201, { action: { command: "start_server", status: "running" } });
  });
  await once(server.listen(API_PORT, "127.0.0.1"), "listening");
}
