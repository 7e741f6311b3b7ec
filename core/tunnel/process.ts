// A tunnel's own process. Callers on one machine share its port, so when its owner ends it gives
// the port up to the next, and lives on until the connections that it carries have closed.
import { createServer, type Socket } from "node:net";
import { messageOf } from "../errors";
import { tunnelHost } from "./address";
import { Forwarder } from "./forwarder";
import type { Report, Target } from "./protocol";

const port = Number(process.argv[2]);
const forwarder = new Forwarder();
const server = createServer({ noDelay: true }, (socket) => void relay(socket));
let hasStarted = false;

function report(message: Report): void {
  process.send?.(message, () => undefined);
}

function reportStart(portError: string | undefined): void {
  if (!hasStarted) report({ kind: "started", portError });
  hasStarted = true;
}

function listen(): void {
  if (process.connected) server.listen(port, tunnelHost);
}

async function relay(socket: Socket): Promise<void> {
  socket.on("error", () => socket.destroy());
  try {
    const channel = await forwarder.open();
    if (socket.destroyed) return void channel.destroy();
    channel.on("error", () => socket.destroy()).on("close", () => socket.destroySoon());
    socket.on("close", () => channel.destroy());
    socket.pipe(channel).pipe(socket);
  } catch (error) {
    const reasons = (error as AggregateError).errors.map((it) => `\n  - ${messageOf(it)}`);
    report({ kind: "problem", message: `The tunnel reaches no server's API:${reasons.join("")}` });
    socket.destroy();
  }
}

server.on("listening", () => reportStart(undefined));
server.on("error", ({ message }) => {
  reportStart(message);
  setTimeout(listen, 50);
});
// No connection may come before a server is known.
process.once("message", listen).on("message", (targets: Target[]) => {
  for (const target of targets) forwarder.add(target);
});
process.on("disconnect", () => server.close(() => process.exit()));
