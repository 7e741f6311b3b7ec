import fs from "node:fs";
import path from "node:path";
import { download } from "./download.mjs";

/** The program `name` on PATH, unless it is only the lab's own link to it. */
export function findOnPath(name, cache) {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder) && !folder.startsWith(cache.root + path.sep))
    .map((folder) => path.join(folder, name))
    .find(isProgram);
}

export function isProgram(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * The folder that holds the release at `url`, or else the result of `build`.
 * A cached build is used without trying the network again, which keeps a warm call quick.
 */
export async function downloadOrBuild({ name, url, build }, cache, log) {
  const release = cache.entry(`${name}-release`, url);
  const built = cache.entry(name, build.inputs);

  if (fs.existsSync(release) || !fs.existsSync(built)) {
    try {
      await cache.ensure(release, (folder) => {
        log(`downloading ${url}`);
        return download(url, folder);
      });
      return { folder: release, downloaded: true };
    } catch (error) {
      log(`cannot download ${name}: ${(error.cause ?? error).message}`);
    }
  }
  await cache.ensure(built, (folder) => build.run(folder, log));
  return { folder: built, downloaded: false };
}
