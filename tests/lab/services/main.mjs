// The lab's name and download servers. Runs in the hub, with the lab's name as its argument.
import { layoutOf } from "../lib/layout.mjs";
import { serveDownloads } from "./downloads.mjs";
import { serveNames } from "./names.mjs";

const layout = layoutOf(process.argv[2]);
await Promise.all([serveNames(layout), serveDownloads(layout)]);
process.stdout.write("listening\n");
