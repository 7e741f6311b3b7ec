// The resource plugins: real where one can be had, else a stand-in from ../plugins.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { releaseUrl } from "./download.mjs";
import { goBuild } from "./go.mjs";
import { downloadOrBuild, findOnPath, isProgram } from "./obtain.mjs";

const STAND_INS = fileURLToPath(new URL("../plugins", import.meta.url));
const CLOUD_PLUGIN = fileURLToPath(new URL("../clouds/plugin.mjs", import.meta.url));

/** How to build each plugin when it cannot be downloaded, by its npm name after `@pulumi/`. */
const RECIPES = {
  kubernetes: {
    real: true,
    source: "Go module of the 4.24 line",
    moduleDir: fileURLToPath(new URL("kubernetes", import.meta.url)),
    goPackage: ".",
  },
  command: standIn("command"),
  random: standIn("random"),
};

/** A stand-in is the `main` package in ../plugins/<name>, and may use ../plugins/internal. */
function standIn(name) {
  return {
    real: false,
    source: `tests/lab/plugins/${name}`,
    moduleDir: STAND_INS,
    goPackage: `./${name}`,
    sources: ["go.mod", "go.sum", "internal", name],
  };
}

export async function ensurePlugins(cache, log) {
  const wanted = Object.entries(RECIPES).map(([sdk, recipe]) => ({ ...pluginOf(sdk), recipe }));
  const supplied = suppliedPlugins(wanted);

  const plugins = [];
  for (const plugin of wanted) {
    const { name, folder } = plugin;
    const file = supplied.get(name) ?? findOnPath(name, cache);
    const found = file ? { file, real: true, source: file } : await obtain(plugin, cache, log);
    plugins.push({ name, folder, ...found });
  }
  // A cloud's real plugin is of no use where there is no uplink.
  const cloudStandIn = { file: CLOUD_PLUGIN, real: false, source: "tests/lab/clouds" };
  const clouds = ["aws", "openstack", "hcloud"].map((sdk) => ({
    ...pluginOf(sdk),
    ...cloudStandIn,
  }));
  return [...plugins, ...clouds];
}

function pluginOf(sdk) {
  const version = sdkVersion(sdk);
  return { sdk, version, folder: `resource-${sdk}-v${version}`, name: `pulumi-resource-${sdk}` };
}

/** The plugins in K3SPAN_LAB_PLUGINS: bare programs, or laid out as in ~/.pulumi/plugins. */
function suppliedPlugins(wanted) {
  const root = process.env.K3SPAN_LAB_PLUGINS;
  const files = new Map();
  if (!root) return files;

  for (const { name, folder } of wanted) {
    const file = [path.resolve(root, folder, name), path.resolve(root, name)].find(isProgram);
    if (file) files.set(name, fs.realpathSync(file));
  }
  // Falling back for all of them would pass a run on stand-ins off as a run on real plugins.
  if (files.size === 0) {
    const expected = wanted.map(({ name, folder }) => `${folder}/${name}`).join(", ");
    throw new Error(`K3SPAN_LAB_PLUGINS is ${root}, which holds none of: ${expected}.`);
  }
  return files;
}

async function obtain({ sdk, version, name, recipe }, cache, log) {
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  const archive = `${name}-v${version}-${process.platform}-${arch}.tar.gz`;
  const url = releaseUrl(`pulumi-${sdk}`, version, archive);
  const build = goBuild({ ...recipe, name, variables: { "main.version": version } });

  const { folder, downloaded } = await downloadOrBuild({ name, url, build }, cache, log);
  const { real, source } = downloaded ? { real: true, source: url } : recipe;
  return { file: path.join(folder, name), real, source };
}

export function sdkVersion(sdk) {
  const manifest = new URL(`../../../node_modules/@pulumi/${sdk}/package.json`, import.meta.url);
  if (!fs.existsSync(manifest)) throw new Error(`@pulumi/${sdk} is not installed. Run npm ci.`);
  return JSON.parse(fs.readFileSync(manifest, "utf8")).version.replace(/^v/, "");
}
