// What the wrapper needs of a stack's file before Pulumi has read it.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type Document, parseDocument } from "yaml";
import { K3spanError } from "../../core/errors";
import { refuseTooMany } from "../../core/spec/check";
import { withListedNodes } from "../../core/spec/node-list";
import type { FileOutline } from "./checkpoints";
import { type Project, stackFile } from "./project";

/** Pulumi passes all config in one environment variable, and Linux limits each to this. */
const maxConfigBytes = 128 * 1024;

/** Pulumi reports a file that does not parse. */
function read(file: string): Document | undefined {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  const document = parseDocument(text, { merge: true, uniqueKeys: false });
  return document.errors.length === 0 ? document : undefined;
}

/** Refuses a file that the program could not be given. */
export function outlineOfFile(project: Project, stack: string): FileOutline {
  const file = stackFile(project, stack);
  const settings = read(file)?.toJS({ maxAliasCount: 10_000 }) as {
    config?: Record<string, unknown> | null;
  } | null;
  const config = settings?.config ?? {};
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
  return { nodes: (spec as Partial<FileOutline>).nodes ?? {}, keys: Object.keys(config) };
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
  if (existsSync(original)) copyFileSync(original, copy);
  const text = existsSync(copy) ? readFileSync(copy, "utf8") : "";
  if (salt && !/encryptionsalt|secretsprovider/.test(text)) {
    const line = `encryptionsalt: ${salt}\n`;
    writeFileSync(copy, text ? text.replace(/^(?=config:)/m, line) : line);
  }
  return copy;
}
