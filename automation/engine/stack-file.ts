// What the wrapper needs of a stack's file before Pulumi has read it.
import { existsSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { K3spanError, messageOf } from "../../core/errors";
import { findManifests } from "../../core/manifests/find";
import { fieldOf } from "../../core/objects";
import { resolveUserPath } from "../../core/paths";
import { refuseTooMany } from "../../core/spec/check";
import { withListedNodes } from "../../core/spec/node-list";
import { workloadsSchema } from "../../core/spec/workload-schemas";
import { checkLayout, shortKey } from "../../core/state/layout";
import { checkSpelling } from "../../core/state/spelling";
import { invalidYamlError, StackFile } from "../../core/state/stack-file";
import type { FileOutline } from "./checkpoints";
import { EngineExit } from "./failures";
import { loadSdk } from "./pulumi-cli";
import { type Project, stackFile } from "./project";

/** Pulumi passes all config in one environment variable, and Linux limits each to this. */
const maxConfigBytes = 128 * 1024;

/** Refuses a file that the program could not be given. */
export function outlineOfFile(project: Project, stack: string): FileOutline {
  const file = stackFile(project, stack);
  const written = new StackFile(file);
  const { config } = written;
  // Pulumi may rewrite its copy before the program sees it, and then drops what it does not know.
  checkLayout(written);
  checkSpelling(written);
  const spec = withListedNodes(
    { nodes: config["k3span:nodes"], nodesFile: config["k3span:nodesFile"] },
    project.dir,
  );
  refuseTooMany(spec);
  const asPassed = Object.values(config).map((value) => JSON.stringify(value));
  if (
    process.platform === "linux" &&
    Buffer.byteLength(JSON.stringify(asPassed)) > maxConfigBytes
  ) {
    throw new K3spanError(
      "invalid-input",
      `${file} holds more than the 128 KiB of config that Pulumi can pass on. Move its nodes to a file of their own, and name that in k3span:nodesFile.`,
    );
  }
  return {
    nodes: (spec as Partial<FileOutline>).nodes ?? {},
    keys: Object.keys(config).map(shortKey),
    manifestBytes: () => manifestBytes(config["k3span:manifests"], project.dir),
  };
}

function manifestBytes(folders: unknown, baseDir: string): number {
  try {
    const { manifests = [] } = workloadsSchema.parse({ manifests: folders });
    return manifests
      .flatMap((folder) => findManifests(resolveUserPath(baseDir, folder.path), folder))
      .filter(({ kind }) => kind === "file")
      .reduce((sum, file) => sum + statSync(file.path).size, 0);
  } catch {
    // The program tells what is wrong with them.
    return 0;
  }
}

/** If Pulumi has failed on the stack's file. Its own error names a copy or no file, and may quote a secret. */
export function refuseInvalidYaml(project: Project, stack: string, error: unknown): void {
  const isPulumis = error instanceof EngineExit || error instanceof loadSdk().CommandError;
  const [found, line] =
    /(?:invalid YAML file|yaml: unmarshal errors)(?:[^]*?line (\d+))?/.exec(messageOf(error)) ?? [];
  const file = stackFile(project, stack);
  if (!isPulumis || !found || !existsSync(file)) return;
  checkLayout(new StackFile(file));
  if (line) throw invalidYamlError(file, Number(line));
}

/** The ESC environments that a stack's file imports. */
export function environmentsOf(project: Project, stack: string): string[] {
  const [document] = new StackFile(stackFile(project, stack)).documents;
  const listed = fieldOf<unknown>(document, "environment");
  const names = Array.isArray(listed) ? listed : (fieldOf<unknown[]>(listed, "imports") ?? []);
  return names.filter((name) => typeof name === "string");
}

/** The names of the file's pools that `up` may add members to. */
export function poolsWithMin(project: Project, stack: string): string[] {
  const pools = new StackFile(stackFile(project, stack)).config["k3span:pools"];
  return Object.keys(pools ?? {}).filter((name) => Number(fieldOf(pools, name, "min")) > 0);
}

/** By its own entry, or as a member of a group. */
export function listsNode({ nodes }: FileOutline, name: string): boolean {
  const [, group = "", index] = /^(.+)-(\d+)$/.exec(name) ?? [];
  const { count, without } = (nodes[group] ?? {}) as { count?: unknown; without?: unknown };
  const isLeftOut = Array.isArray(without) && without.includes(name);
  return Object.hasOwn(nodes, name) || (Number(index) < Number(count) && !isLeftOut);
}

/**
 * Copies a stack's file into `workDir`, and gives the copy's path.
 * @param salt the state's, for a file without one. With a new salt, Pulumi derives a second key.
 */
export function copyStackFile(
  project: Project,
  stack: string,
  workDir: string,
  salt?: string,
): string {
  const original = stackFile(project, stack);
  const copy = path.join(workDir, path.basename(original));
  // Without a file of the user's, an earlier copy may hold the salt that `stack init` made.
  const { text } = new StackFile(existsSync(original) ? original : copy);
  const line =
    salt && !/encryptionsalt|secretsprovider/.test(text) ? `encryptionsalt: ${salt}\n` : "";
  if (text || line) writeFileSync(copy, text ? text.replace(/^(?=config:)/m, line) : line);
  return copy;
}
