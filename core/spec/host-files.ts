// The files that a spec puts on hosts.
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { messageOf, type Problem } from "../errors";
import { mapValues, withoutUndefined } from "../objects";
import { resolveUserPath } from "../paths";
import type { HostFile } from "./host-schemas";
import type { NodeSpec, Spec } from "./schema";

/** Each node's files are in the state, which every update reads and writes whole. */
const maxBytes = 256 * 1024;
const limit = `${maxBytes / 1024} KiB`;

/** Replaces each `source` by what it holds, so that the spec needs no local file from here on. */
export function inlineFiles(spec: Spec, baseDir: string): { spec: Spec; problems: Problem[] } {
  const problems: Problem[] = [];

  function inline<T extends { files?: HostFile[] | undefined }>(holder: T, prefix: string): T {
    const { files } = holder;
    if (!files) return holder;
    const inlined = files.map(({ source, ...file }, index) => {
      try {
        if (files.findIndex(({ path }) => path === file.path) < index)
          throw new Error(`${file.path} is listed twice`);
        return source === undefined ? file : { ...file, ...read(resolveUserPath(baseDir, source)) };
      } catch (error) {
        problems.push({ path: `${prefix}files.${index}`, message: messageOf(error) });
        return file;
      }
    });
    return { ...holder, files: inlined };
  }

  const nodes = spec.nodes && mapValues(spec.nodes, (node, name) => inline(node, `nodes.${name}.`));
  const pools = spec.pools && mapValues(spec.pools, (pool, name) => inline(pool, `pools.${name}.`));
  return { spec: withoutUndefined({ ...inline(spec, ""), nodes, pools }), problems };
}

function read(file: string): Pick<HostFile, "content" | "base64"> {
  if (statSync(file).size > maxBytes) throw new Error(`${file} is larger than ${limit}`);
  const bytes = readFileSync(file);
  return isUtf8(bytes) ? { content: bytes.toString() } : { base64: bytes.toString("base64") };
}

export function filesOf(node: NodeSpec, spec: Spec): HostFile[] {
  const all = [...(spec.files ?? []), ...(node.files ?? [])];
  return [...new Map(all.map((file) => [file.path, file])).values()];
}

export function bytesOf({ content = "", base64 }: HostFile): Buffer {
  return base64 === undefined ? Buffer.from(content) : Buffer.from(base64, "base64");
}

export function fileProblems(spec: Spec): Problem[] {
  return Object.entries(spec.nodes ?? {}).flatMap(([name, node]) => {
    const files = filesOf(node, spec);
    const path = node.files ? `nodes.${name}.files` : "files";
    if (files.reduce((sum, file) => sum + bytesOf(file).length, 0) > maxBytes)
      return { path, message: `a node's files may hold ${limit} together` };
    const registries = "/etc/rancher/k3s/registries.yaml";
    const isTwice =
      (node.registries ?? spec.registries) && files.some((it) => it.path === registries);
    return isTwice ? { path, message: `give ${registries} here or as registries, not both` } : [];
  });
}
