// Programs that only some tests need: from PATH, or else from conda-forge into the lab's cache.
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { cached } from "../../lab/lib/cache.mjs";
import { findProgram, run } from "../../lab/lib/process.mjs";

const packages = {
  initdb: ["postgresql"],
  moto_server: ["moto", "flask", "flask-cors"],
  "ansible-inventory": ["ansible-core"],
  tofu: ["opentofu=1.11.5", "terraform-provider-aws=6.46.0"],
};

export const canBeHad = (program) => Boolean(findProgram(program) ?? findProgram("micromamba"));

/** The folder that holds `program` and its siblings. */
export async function folderOf(program) {
  const onPath = findProgram(program);
  // A link on PATH may stand there without its siblings.
  if (onPath) return dirname(realpathSync(onPath));
  return join(await condaPrefix(packages[program]), "bin");
}

/** A folder with these packages. Its programs also run from wherever it is copied to. */
export async function condaPrefix(wanted) {
  // Conda writes its prefix into scripts, so that stays beside the entry, which is renamed.
  const entry = await cached(wanted[0].replace(/=.*/, ""), { key: wanted }, (draft) =>
    run([
      "micromamba",
      "create",
      "-y",
      "-q",
      "-p",
      draft.replace(/draft$/, "prefix"),
      "-c",
      "conda-forge",
      ...wanted,
    ]),
  );
  return `${entry}.prefix`;
}
