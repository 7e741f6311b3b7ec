import { spawnSync } from "node:child_process";
import { inMebibytes } from "../text-file";
import { limits } from "./limits";

const builders = [
  ["kustomize", "build"],
  ["kubectl", "kustomize"],
] as const;

const timeLimit = 120;

/** The YAML that Kustomize makes of a folder. */
export function kustomize(folder: string): string {
  for (const [program, verb] of builders) {
    const { error, status, stdout, stderr } = spawnSync(program, [verb, folder], {
      encoding: "utf8",
      maxBuffer: limits.bytes,
      timeout: timeLimit * 1000,
    });
    const { code }: Partial<NodeJS.ErrnoException> = error ?? {};
    if (code === "ENOENT") continue;
    if (status === 0) return stdout;
    if (code === "ETIMEDOUT") throw new Error(`Kustomize did not finish in ${timeLimit} s`);
    if (code === "ENOBUFS") throw new Error(`builds to more than ${inMebibytes(limits.bytes)}`);
    throw new Error(error?.message ?? stderr.trim().replace(/^error: /im, "Kustomize: "));
  }
  throw new Error(
    "needs kustomize or kubectl on PATH. Install one, or exclude this file to apply those beside it as they are",
  );
}
