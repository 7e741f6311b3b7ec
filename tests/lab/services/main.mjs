// The lab's name and download servers, and its clouds. Runs in the hub, with the lab's name as its argument.
import { serveClouds } from "../clouds/service.mjs";
import { layoutOf } from "../lib/layout.mjs";
import { serveDownloads } from "./downloads.mjs";
import { serveMirror } from "./mirror.mjs";
import { serveNames } from "./names.mjs";
import { serveProxy } from "./proxy.mjs";
import { serveRegistry } from "./registry.mjs";

const layout = layoutOf(process.argv[2]);
const clouds = await serveClouds(layout);
await Promise.all([
  serveNames(layout, clouds),
  serveDownloads(layout),
  serveMirror(layout),
  serveProxy(layout),
  serveRegistry(layout),
]);
process.stdout.write("listening\n");
