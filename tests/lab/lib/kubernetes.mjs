import { createHash } from "node:crypto";
import { chmod, copyFile, link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cached } from "./cache.mjs";
import { log } from "./log.mjs";
import { findProgram, run } from "./process.mjs";

const VERSION = "1.34.3";
const PROGRAMS = [
  "kube-apiserver",
  "kube-controller-manager",
  "kube-proxy",
  "kube-scheduler",
  "kubectl",
  "kubelet",
];

export const ARCH = { x64: "amd64" }[process.arch] ?? process.arch;

/** Resolves to a folder of Kubernetes' programs, with a kubelet for each of `k3sVersions`. */
export function ensureKubernetes(k3sVersions) {
  return cached("kubernetes", { key: [VERSION, ...PROGRAMS, ...k3sVersions] }, async (dir) => {
    log(`fetching Kubernetes ${VERSION}`);
    const origin = await fromReleases(dir).catch((error) => fromCondaForge(dir, error));
    await writeFile(join(dir, "origin"), `${VERSION}, from ${origin}`);
    for (const version of k3sVersions) await restampKubelet(dir, version);
    await mkdir(join(dir, "client"));
    await link(join(dir, "kubectl"), join(dir, "client", "kubectl"));
    await run(["chmod", "-R", "a+rX", dir]);
  });
}

async function fromReleases(dir) {
  const curl = ["curl", "-fsSL", "--connect-timeout", "10", "--max-time", "900"];
  for (const program of PROGRAMS) {
    const url = `https://dl.k8s.io/release/v${VERSION}/bin/linux/${ARCH}/${program}`;
    const file = join(dir, program);
    const expected = (await run([...curl, `${url}.sha256`])).trim();
    await run([...curl, "-o", file, url]);
    const actual = createHash("sha256").update(await readFile(file));
    if (actual.digest("hex") !== expected) throw new Error(`${url} has the wrong checksum.`);
    await chmod(file, 0o755);
  }
  return "its release downloads";
}

async function fromCondaForge(dir, downloadError) {
  const conda = ["micromamba", "mamba", "conda"].find(findProgram);
  if (!conda) {
    throw new Error(
      `Could not download Kubernetes. Install micromamba to take it from conda-forge.\n${downloadError.message}`,
    );
  }
  const prefix = join(dir, "conda");
  const packages = ["server", "node", "client"].map((part) => `kubernetes-${part}=${VERSION}`);
  await run([conda, "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", ...packages]);
  for (const program of PROGRAMS) await copyFile(join(prefix, "bin", program), join(dir, program));
  await rm(prefix, { recursive: true });
  return "conda-forge";
}

// A kubelet takes a suffix such as +k3s1 from its --version flag, but not another number.
async function restampKubelet(dir, k3sVersion) {
  const built = `v${VERSION}`;
  const [wanted] = k3sVersion.split("+");
  if (wanted.length !== built.length)
    throw new Error(`${wanted} does not fit in ${built}'s place.`);
  const binary = await readFile(join(dir, "kubelet"));
  for (let at = binary.indexOf(built); at >= 0; at = binary.indexOf(built, at + 1)) {
    binary.write(wanted, at);
  }
  await writeFile(join(dir, `kubelet-${k3sVersion}`), binary, { mode: 0o755 });
}
