// npm run bench: k3span beside its baselines, in the lab. docs/performance.md has the method.
import { parseArgs } from "node:util";
import { dayTwoRows } from "./day-two.mjs";
import { foundingRows } from "./founding.mjs";
import { manifestRows } from "./manifests.mjs";
import { nodeRows } from "./nodes.mjs";
import { poolRows } from "./pools.mjs";
import { Stage } from "./stage.mjs";

const rows = [...foundingRows, ...nodeRows, ...dayTwoRows, ...manifestRows, ...poolRows];
const usage = `Usage: npm run -s bench -- [NAME…] [--json] [--runs N] [--manifests KUBE_PROMETHEUS]
Names: ${rows.map(({ name }) => name).join(", ")}`;

function refuse(problem) {
  console.error(`${problem}\n${usage}`);
  process.exit(2);
}

function readArguments() {
  const options = {
    json: { type: "boolean" },
    runs: { type: "string", default: "3" },
    manifests: { type: "string", default: process.env.K3SPAN_BENCH_MANIFESTS ?? "" },
  };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

const rounded = (value) => Math.round(value * 100) / 100;

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

async function measure({ name, target, needsManifests, run }, stage, runs) {
  if (needsManifests && !stage.manifests) {
    const skipped = "needs kube-prometheus's manifests folder, in --manifests";
    return { name, ours: null, baseline: null, ratio: null, target, skipped };
  }
  const results = [];
  for (let index = 0; index < runs; index++) {
    results.push(await run(stage, index));
    console.error(`${name}, run ${index + 1} of ${runs}: ${JSON.stringify(results.at(-1))}`);
  }
  const {
    ours,
    baseline = null,
    ...others
  } = Object.fromEntries(
    Object.keys(results[0]).map((key) => [key, rounded(median(results.map((it) => it[key])))]),
  );
  return { name, ours, baseline, ratio: baseline && rounded(ours / baseline), target, ...others };
}

const { values: flags, positionals: names } = readArguments();
const unknown = names.find((name) => !rows.some((row) => row.name === name));
if (unknown) refuse(`There is no row ${unknown}.`);
if (!/^[1-9]\d?$/.test(flags.runs)) refuse(`--runs takes 1 to 99, not ${flags.runs}.`);

const stage = new Stage(flags.manifests);
const table = [];
try {
  for (const row of rows.filter(({ name }) => names.length === 0 || names.includes(name)))
    table.push(await measure(row, stage, Number(flags.runs)));
} finally {
  await stage.clear();
  // After a failure too, as the rows before it may have taken an hour.
  if (flags.json) console.log(JSON.stringify(table, null, 2));
  else console.table(table);
}
