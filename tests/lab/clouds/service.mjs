// The lab's clouds, as one service in the hub. They keep their resources in its memory.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { aws } from "./aws/index.mjs";
import { World } from "./core/world.mjs";
import { hcloud } from "./hcloud/index.mjs";
import { Machines } from "./machines/machines.mjs";
import { openstack } from "./openstack/index.mjs";
import { serveHetznerApi } from "./hcloud/api.mjs";

const CLOUDS = { aws, openstack, hcloud };

export async function serveClouds(layout) {
  const world = new World(new Machines(layout));

  const actions = {
    list: () => world.list(),
    async create({ type, inputs, region }) {
      const cloud = CLOUDS[type.split(":")[0]];
      if (!cloud) throw new Error(`The lab has no cloud with the type ${type}.`);
      const account = await world.account(cloud, region ?? cloud.defaultRegion);
      return account.create(account.typeOf(type), inputs, undefined, { user: "lab" });
    },
    remove: ({ id }) => world.remove(id),
    stop: ({ id }) => world.holderOf(id).power(id, false),
    obstruct: (obstacle) => void (world.obstacle = obstacle),
  };

  async function servePlugin({ cloud, env }, response) {
    // gRPC is slow to load, and most labs never use a cloud.
    const { serveProvider } = await import("./core/grpc.mjs");
    const { port, stop } = await serveProvider(world, CLOUDS[cloud], env);
    response.on("close", stop).write(`${port}\n`);
  }

  const server = createServer(async (request, response) => {
    try {
      const [action, body] = [request.url.slice(1), await json(request)];
      if (action === "plugin") await servePlugin(body, response);
      else response.end(JSON.stringify((await actions[action](body)) ?? null));
    } catch (error) {
      response.writeHead(400).end(error.message);
    }
  });
  await once(server.listen(layout.cloudSocket), "listening");
  await serveHetznerApi(world);

  return {
    addressOf: (name) => world.addressOf(name),
  };
}
