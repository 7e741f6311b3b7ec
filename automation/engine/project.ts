// The folder with Pulumi.yaml and the stack files.
import { mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { stringify } from "yaml";
import { K3spanError } from "../../core/errors";
import { packageRoot } from "../../core/paths";
import { type ProjectSettings, readProjectSettings } from "../../core/state/project-settings";
import { lendInstallation, localEntry, missingFiles, sdkFolder, writeFiles } from "./project-files";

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
  if (!settings) writeFiles(dir, missingFiles(dir, { amend: false }));
  lendInstallation(dir);
}

/** Writes a project with no program, which is enough to read the stacks of the user's. */
export function writeReadingProject(dir: string, name: string): void {
  writeFileSync(path.join(dir, "Pulumi.yaml"), stringify({ name, runtime: "nodejs" }));
}

/** Writes a throwaway project that runs this installation's program, into an empty folder. */
export function writeProject(dir: string, settings: ProjectSettings): void {
  const { stackConfigDir, ...kept } = settings;
  const own = readProjectSettings(packageRoot);
  for (const folder of ["program", "node_modules/@pulumi"])
    mkdirSync(path.join(dir, folder), { recursive: true });
  writeFileSync(path.join(dir, "program/main.js"), localEntry);
  // Pulumi looks for its SDK from the project's folder.
  symlinkSync(sdkFolder(), path.join(dir, "node_modules/@pulumi/pulumi"), "junction");
  // Without one, Pulumi warns in every update.
  writeFileSync(path.join(dir, "package.json"), '{ "private": true }\n');
  writeFileSync(path.join(dir, "Pulumi.yaml"), stringify({ ...kept, ...own }));
}
