// A node's files and packages, as its service Command stores them and its scripts read them.
import { bytesOf } from "../spec/host-files";
import type { HostFile, HostPackage } from "../spec/host-schemas";

/** A line for each: its mode, a colon with its bytes in base64, and its path. Undefined for none. */
export function encodeFiles(files: readonly HostFile[]): string | undefined {
  const lines = files.map(
    (file) => `${file.mode ?? "600"} :${bytesOf(file).toString("base64")} ${file.path}`,
  );
  return lines.sort().join("\n") || undefined;
}

/** By path: what tells one version of a file from another. */
export function decodeFiles(text: string): Map<string, string> {
  return new Map(
    [...text.matchAll(/^(\S+ \S+) ([^\n]+)$/gm)].map(([, version = "", path = ""]) => [
      path,
      version,
    ]),
  );
}

/** A word for each: its name or, for one package manager alone, such as `apt:NAME`. Undefined for none. */
export function encodePackages(packages: readonly HostPackage[]): string | undefined {
  const words = packages.flatMap((it) =>
    typeof it === "string" ? it : Object.entries(it).map((entry) => entry.join(":")),
  );
  return [...new Set(words)].sort().join(" ") || undefined;
}

export function decodePackages(text: string): string[] {
  return text.split(" ").filter(Boolean);
}
