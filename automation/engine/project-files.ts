// The files with which plain `pulumi` runs k3span's program in a user's folder. They name nothing of
// this machine, so the folder can be committed. What does goes under node_modules.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { randomUUID } from "node:crypto";
import path from "node:path";
import { stringify } from "yaml";
import { codeOf, putDurably } from "../../core/durable-file";
import { K3spanError } from "../../core/errors";
import { isJsonObject, type JsonObject } from "../../core/objects";
import { packageRoot } from "../../core/paths";
import { readProjectSettings } from "../../core/state/project-settings";

/** Texts by their paths in the folder, in the order in which to write them. */
export type Files = Readonly<Record<string, string>>;

const entryPoint = "program/main.js";
const sharedEntry = 'module.exports = require("k3span/program");\n';

/** An entry point that runs this very installation. */
export const localEntry = `module.exports = require(${JSON.stringify(path.join(packageRoot, entryPoint))});\n`;

/** Whether an earlier release wrote the folder, with the path of its own installation. */
export function hasLocalEntry(dir: string): boolean {
  return /^module\.exports = require\(".*program[/\\]+main\.js"\);\n$/.test(
    textOf(dir, entryPoint) ?? "",
  );
}

function hasSharedEntry(dir: string): boolean {
  // Git may have changed the line's end.
  return textOf(dir, entryPoint)?.trim() === sharedEntry.trim();
}

/**
 * What the folder lacks to be a project that can be shared. Nothing, where the user has set one up.
 * @param amend also add to a .gitignore that is there
 */
export function missingFiles(dir: string, { amend }: { amend: boolean }): Files {
  const isNew = !existsSync(path.join(dir, "Pulumi.yaml"));
  if (!hasSharedEntry(dir) && !hasLocalEntry(dir)) {
    if (!isNew) return {};
    if (textOf(dir, entryPoint)) {
      throw new K3spanError(
        "refused",
        `${path.join(dir, entryPoint)} is not k3span's, and its project needs that name. Use another folder.`,
      );
    }
  }
  const [manifest, ignored] = [textOf(dir, "package.json"), textOf(dir, ".gitignore")];
  const wanted = {
    [entryPoint]: hasSharedEntry(dir) ? undefined : sharedEntry,
    "program/package.json": /"type"\s*:\s*"module"/.test(manifest ?? "")
      ? (textOf(dir, "program/package.json") ?? '{ "type": "commonjs" }\n')
      : undefined,
    // It names no version of k3span, since that name on npm is not this project's.
    "package.json": manifest ? undefined : '{ "private": true }\n',
    ".gitignore": ignored && !amend ? undefined : withModulesIgnored(ignored),
    // It comes last, as it marks the folder as done.
    "Pulumi.yaml": isNew ? stringify(readProjectSettings(packageRoot)) : undefined,
  };
  return Object.fromEntries(
    Object.entries(wanted).filter(([name, text]) => text && text !== textOf(dir, name)),
  ) as Files;
}

/** Whether the folder runs k3span's program, but `npm install` there would not bring k3span. */
export function lacksDependency(dir: string, pending: Files): boolean {
  if (!(entryPoint in pending) && !hasSharedEntry(dir)) return false;
  const text = textOf(dir, "package.json") || "{}";
  const fields = jsonObjectIn(text, path.join(dir, "package.json"));
  const lists = [fields.dependencies, fields.devDependencies, fields.optionalDependencies];
  return (
    !lists.some((list) => isJsonObject(list) && "k3span" in list) && !isInstalled(dir, "k3span")
  );
}

function jsonObjectIn(text: string, file: string): JsonObject {
  try {
    const value: unknown = JSON.parse(text.trimStart());
    if (isJsonObject(value)) return value;
  } catch {
    // JSON's own error would quote the file, where a URL may hold a token.
  }
  throw new K3spanError("invalid-input", `${file} is not a JSON object. Mend it, and try again.`);
}

function withModulesIgnored(text = ""): string {
  if (/^(\*\*)?\/?node_modules\/?\s*$/m.test(text)) return text;
  return `${text.replace(/(?<=[^\n])$/, "\n")}node_modules/\n`;
}

/** Each is swapped in whole, as another process may be running in this folder. */
export function writeFiles(dir: string, files: Files): void {
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(dir, name);
    mkdirSync(path.dirname(file), { recursive: true });
    putDurably(file, (draft) => writeFileSync(draft, text));
  }
}

/** Lets the folder run this installation for as long as `npm install` has not brought its own. */
export function lendInstallation(dir: string): void {
  if (!hasSharedEntry(dir) || isInstalled(dir, "k3span")) return;
  try {
    // With no package.json, npm takes neither for the package, and replaces them.
    const program = "node_modules/k3span/program.js";
    if (textOf(dir, program) !== localEntry) writeFiles(dir, { [program]: localEntry });
    const sdk = path.join(dir, "node_modules/@pulumi/pulumi");
    // An earlier release linked the whole SDK. Package managers' links are relative.
    if (path.isAbsolute(targetOf(sdk) ?? "")) rmSync(sdk, { force: true });
    if (!existsSync(path.join(sdk, "package.json")))
      link(path.join(sdkFolder(), "cmd"), path.join(sdk, "cmd"));
  } catch (error) {
    // k3span itself runs in a folder that it cannot write to.
    if (!["EACCES", "EPERM", "EROFS"].includes(codeOf(error))) throw error;
  }
}

export function sdkFolder(): string {
  return path.dirname(require.resolve("@pulumi/pulumi/package.json"));
}

function link(target: string, file: string): void {
  const folder = path.dirname(file);
  if (targetOf(file) === target) return;
  mkdirSync(folder, { recursive: true });
  const draft = path.join(folder, `.${randomUUID()}`);
  symlinkSync(target, draft, "junction");
  renameSync(draft, file);
}

function targetOf(file: string): string | undefined {
  return lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()
    ? readlinkSync(file)
    : undefined;
}

function isInstalled(dir: string, name: string): boolean {
  if (existsSync(path.join(dir, "node_modules", name, "package.json"))) return true;
  return path.dirname(dir) !== dir && isInstalled(path.dirname(dir), name);
}

function textOf(dir: string, name: string): string | undefined {
  const file = path.join(dir, name);
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}
