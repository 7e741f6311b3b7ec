import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { fingerprint } from "./cache.mjs";

const PROGRESS_MS = 30_000;
const BUILD_LIMIT_MS = 90 * 60_000;

/**
 * Describes the build of the program `name` from `goPackage` of the Go module in `moduleDir`.
 * `sources` are the module's paths that matter to it; `variables` are set by the linker;
 * `edit` is `{ file, from, to }`, one replacement that is made in a copy of the package.
 */
export function goBuild({ name, moduleDir, goPackage, sources = ["."], variables = {}, edit }) {
  const settings = Object.entries(variables).map(([variable, value]) => `-X ${variable}=${value}`);
  const flags = ["-trimpath", "-buildvcs=false", `-ldflags=${["-s", "-w", ...settings].join(" ")}`];
  return {
    inputs: [goPackage, flags, fingerprint(moduleDir, sources), ...(edit ? [edit] : [])],
    async run(folder, log) {
      const started = Date.now();
      const elapsed = () => `${Math.round((Date.now() - started) / 1000)} s`;
      log(`building ${name} from Go modules; with an empty Go cache this takes many minutes`);
      const progress = setInterval(() => log(`still building ${name} (${elapsed()})`), PROGRESS_MS);
      const copy = path.join(folder, "edited-source");
      try {
        const input = edit ? await editedCopy(goPackage, moduleDir, edit, copy) : [goPackage];
        await go(["build", ...flags, "-o", path.join(folder, name), ...input], moduleDir);
      } catch (error) {
        throw new Error(`Cannot build ${name}: ${explain(error)}`, { cause: error });
      } finally {
        clearInterval(progress);
        fs.rmSync(copy, { recursive: true, force: true });
      }
      log(`built ${name} in ${elapsed()}`);
    },
  };
}

/** Gives the copy's files. Go's own overlays may not touch a downloaded module. */
async function editedCopy(goPackage, moduleDir, { file, from, to }, copy) {
  const { Dir, GoFiles } = JSON.parse((await go(["list", "-json", goPackage], moduleDir)).stdout);
  fs.mkdirSync(copy);
  return GoFiles.map((name) => {
    const source = fs.readFileSync(path.join(Dir, name), "utf8");
    if (name === file && !source.includes(from)) throw new Error(`${file} has no ${from}`);
    fs.writeFileSync(path.join(copy, name), name === file ? source.replace(from, to) : source);
    return path.join(copy, name);
  });
}

function go(args, cwd) {
  const env = { ...process.env, CGO_ENABLED: "0", GOWORK: "off" };
  return promisify(execFile)("go", args, { cwd, env, timeout: BUILD_LIMIT_MS });
}

function explain(error) {
  if (error.code === "ENOENT") {
    return "it could not be downloaded, and `go` is not on PATH. Install Go 1.26 or newer.";
  }
  if (error.killed) return `go did not finish in ${BUILD_LIMIT_MS / 60_000} minutes.`;
  const lines = (error.stderr || error.message).trim().split("\n");
  return lines.filter((line) => !line.startsWith("go: downloading")).join("\n");
}
