// A TCP load balancer. Its argument is a JSON file of listeners, which it reads again every second.
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const CHECK_MS = 1000;

class Listener {
  #healthy = [];
  #turn = 0;
  #idleSeconds;

  constructor(port) {
    this.server = createServer({ allowHalfOpen: true }, (client) => this.#forward(client));
    this.server.listen(port);
  }

  async follow({ targets, checksHealth, idleSeconds = 0, notBefore = 0 }) {
    const answers = await Promise.all(targets.map((target) => !checksHealth || accepts(target)));
    this.#healthy = targets.filter((_, index) => answers[index] && Date.now() >= notBefore);
    this.#idleSeconds = idleSeconds;
  }

  #forward(client) {
    if (this.#healthy.length === 0) return client.destroy();
    const target = this.#healthy[this.#turn++ % this.#healthy.length];
    const server = connect({ ...target, allowHalfOpen: true });
    const hangUp = () => [client, server].forEach((socket) => socket.destroy());
    client.setTimeout(this.#idleSeconds * 1000, hangUp);
    pipeline(client, server, client, hangUp);
  }
}

function accepts(target) {
  const socket = connect({ ...target, timeout: CHECK_MS });
  return new Promise((resolve) => {
    socket.on("connect", () => resolve(true));
    for (const failure of ["error", "timeout"]) socket.on(failure, () => resolve(false));
  }).finally(() => socket.destroy());
}

const listeners = new Map();
for (;;) {
  const wanted = JSON.parse(readFileSync(process.argv[2], "utf8"));
  for (const [port, listener] of listeners) {
    if (wanted.some((settings) => settings.port === port)) continue;
    listener.server.close();
    listeners.delete(port);
  }
  for (const { port } of wanted) if (!listeners.has(port)) listeners.set(port, new Listener(port));
  const checks = wanted.map((settings) => listeners.get(settings.port).follow(settings));
  await Promise.all([...checks, sleep(CHECK_MS)]);
}
