// Saves today's types and flags; with --state, also a cluster and the shapes of --json, in a lab.
import { parseArgs } from "node:util";
import { startLab } from "../lab/index.mjs";
import { restoreCluster, saveCluster } from "./cluster.mjs";
import { flagSurface } from "./flags.mjs";
import { jsonSurface } from "./json-shapes.mjs";
import { saveSurface } from "./saved.mjs";
import { typeSurface } from "./types.mjs";

async function inLab(work) {
  const lab = await startLab({ hosts: 2, name: process.env.K3SPAN_LAB_NAME ?? "compat" });
  await work(lab).finally(() => lab.down());
}

const { values } = parseArgs({ options: { state: { type: "boolean" } } });
saveSurface("types.tsv", typeSurface());
saveSurface("flags.tsv", flagSurface());
if (values.state) {
  await inLab(saveCluster);
  await inLab(async (lab) => saveSurface("json.tsv", await jsonSurface(await restoreCluster(lab))));
}
