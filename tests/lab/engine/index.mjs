// Pulumi's CLI, language host and plugins for the lab.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Cache } from "./cache.mjs";
import { ensurePlugins } from "./plugins.mjs";
import { ensurePulumi } from "./pulumi.mjs";

/**
 * Finds, downloads or builds every program, and says where each came from.
 * @returns {Promise<{ binDir: string, pluginsDir: string,
 *   programs: { name: string, real: boolean, source: string }[] }>}
 */
export async function ensureEngine({
  cacheDir = path.join(os.homedir(), ".cache", "k3span-lab"),
  log = () => {},
} = {}) {
  const cache = new Cache(path.resolve(cacheDir, "engine"), log);
  const tools = await ensurePulumi(cache, log);
  const plugins = await ensurePlugins(cache, log);

  const links = Object.fromEntries([
    ...tools.map(({ name, file }) => [path.join("bin", name), file]),
    ...plugins.map(({ name, folder, file }) => [path.join("plugins", folder, name), file]),
  ]);
  const root = await cache.ensure(cache.entry("links", links), (folder) => {
    for (const [name, file] of Object.entries(links)) link(file, path.join(folder, name));
  });

  return {
    binDir: path.join(root, "bin"),
    pluginsDir: path.join(root, "plugins"),
    programs: [...tools, ...plugins].map(({ name, real, source }) => ({ name, real, source })),
  };
}

/** Installs the plugins in `pulumiHome` and returns the variables that make `pulumi` use it. */
export function engineEnv({ binDir, pluginsDir }, pulumiHome) {
  const home = path.resolve(pulumiHome);
  // Pulumi skips a plugin folder that is itself a link, so the files are linked instead.
  for (const folder of fs.readdirSync(pluginsDir)) {
    for (const name of fs.readdirSync(path.join(pluginsDir, folder))) {
      link(path.join(pluginsDir, folder, name), path.join(home, "plugins", folder, name));
    }
  }
  return {
    PATH: [binDir, process.env.PATH].filter(Boolean).join(path.delimiter),
    PULUMI_HOME: home,
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
  };
}

/** Replaces by renaming, so that a running `pulumi` never finds the link missing. */
function link(target, file) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const draft = path.join(path.dirname(file), `.${randomUUID()}`);
  fs.symlinkSync(target, draft);
  fs.renameSync(draft, file);
}
