// The folder with Pulumi.yaml and the stack files.
import { existsSync, mkdirSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { randomUUID } from "node:crypto";
import path from "node:path";
import { stringify } from "yaml";
import { flush } from "../../core/durable-file";
import { K3spanError } from "../../core/errors";
import { packageRoot } from "../../core/paths";
import { type ProjectSettings, readProjectSettings } from "../../core/state/project-settings";

export interface Project {
  readonly dir: string;
  /** The user's Pulumi.yaml; undefined where k3span writes its own. */
  readonly settings: ProjectSettings | undefined;
  /** The project's name, if it is a program of the user's own. */
  readonly userProject?: string | undefined;
}

export function findProject(given: string | undefined, home: string): Project {
  if (given === undefined) {
    const settings = readProjectSettings(process.cwd());
    if (settings?.name === "k3span") return { dir: process.cwd(), settings };
    return { dir: path.join(home, "project"), settings: undefined };
  }
  const dir = path.resolve(given);
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new K3spanError("invalid-input", `The project folder ${dir} does not exist.`);
  }
  const settings = readProjectSettings(dir);
  if (settings && settings.name !== "k3span")
    return { dir, settings, userProject: settings.name ?? "" };
  return { dir, settings };
}

export function stackFile({ dir, settings }: Project, stack: string): string {
  return path.resolve(dir, settings?.stackConfigDir ?? "", `Pulumi.${stack}.yaml`);
}

/** Makes the folder one that plain `pulumi` can run in, unless the user has done so. */
export function ensureProject({ dir, settings }: Project): void {
  if (settings) return;
  writeProject(dir, {});
  // A power cut would leave them empty, and they are not written again once Pulumi.yaml is there.
  for (const name of ["program/main.js", "package.json", "Pulumi.yaml"])
    flush(path.join(dir, name));
}

/** Writes a project with no program, which is enough to read the stacks of the user's. */
export function writeReadingProject(dir: string, name: string): void {
  writeFileSync(path.join(dir, "Pulumi.yaml"), stringify({ name, runtime: "nodejs" }));
}

/** Writes a project that runs this installation's program. */
export function writeProject(dir: string, settings: ProjectSettings): void {
  const { stackConfigDir, ...kept } = settings;
  const own = readProjectSettings(packageRoot);
  const program = JSON.stringify(path.join(packageRoot, "program/main.js"));
  // Each entry is swapped in whole, as another process may be running in this folder.
  const put = (name: string, create: (file: string) => void): void => {
    mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    const draft = path.join(dir, `.${randomUUID()}`);
    create(draft);
    renameSync(draft, path.join(dir, name));
  };
  put("program/main.js", (file) => writeFileSync(file, `module.exports = require(${program});\n`));
  // Pulumi looks for its SDK from the project's folder.
  const sdk = path.dirname(require.resolve("@pulumi/pulumi/package.json"));
  put("node_modules/@pulumi/pulumi", (link) => symlinkSync(sdk, link, "junction"));
  // Without one, Pulumi warns in every update.
  if (!existsSync(path.join(dir, "package.json")))
    put("package.json", (file) => writeFileSync(file, '{ "private": true }\n'));
  put("Pulumi.yaml", (file) => writeFileSync(file, stringify({ ...kept, ...own })));
}
