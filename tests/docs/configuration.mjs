// Fills the tables of docs/configuration.md from the schemas' descriptions. Run it to rewrite the page.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";
import { z } from "zod";
import { cloudNamed } from "../../dist/core/clouds/index.js";
import { specSchema } from "../../dist/core/spec/schema.js";

export const page = fileURLToPath(new URL("../../docs/configuration.md", import.meta.url));

const cluster = z.toJSONSchema(specSchema, { io: "input", unrepresentable: "any" });
const { oneOf, anyOf } = cluster.properties.nodes.additionalProperties;
const [edge, ...onClouds] = (oneOf ?? anyOf).map(({ properties }) => properties);

const pools = cluster.properties.pools.additionalProperties;
const [{ properties: hostPool }] = pools.oneOf ?? pools.anyOf;

const keysWhere = (keys, wanted) => Object.entries(keys).filter(([key]) => wanted(key));
const isOnEveryCloud = (key) => onClouds.every((keys) => key in keys);

const tables = {
  cluster: Object.entries(cluster.properties),
  node: keysWhere(edge, isOnEveryCloud),
  edge: keysWhere(edge, (key) => !isOnEveryCloud(key)),
  // A cloud's own keys are on its page.
  cloud: keysWhere(
    onClouds.find(({ cloud }) => cloud.const === "aws"),
    (key) => !(key in edge) && !(key in cloudNamed("aws").schema.shape),
  ),
  pool: keysWhere(hostPool, (key) => !(key in edge)),
  ssh: Object.entries(edge.ssh.properties),
  folder: Object.entries(cluster.properties.manifests.items.properties),
  release: Object.entries(cluster.properties.helm.additionalProperties.properties),
  secret: Object.entries(cluster.properties.secrets.additionalProperties.properties),
};

/** A key that has no description of its own stands for the keys inside it. */
function rows([key, { description, properties }]) {
  if (description) return [`| \`${key}\` | ${description.replaceAll("|", "\\|")} |`];
  if (!properties) throw new Error(`The key ${key} has no description in its schema.`);
  return Object.entries(properties).flatMap(([inner, schema]) => rows([`${key}.${inner}`, schema]));
}

export async function currentPage() {
  const filled = readFileSync(page, "utf8").replace(
    /^(<!-- The (\w+) keys, from the schema: npm run update:docs -->)(?:\n+\|.*)*/gm,
    (_, mark, name) =>
      [mark, "", "| Key | Meaning |", "| - | - |", ...tables[name].flatMap(rows)].join("\n"),
  );
  return format(filled, { ...(await resolveConfig(page)), filepath: page });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(page, await currentPage());
