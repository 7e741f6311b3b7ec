// Gets k3s's files to a host without the internet, from a local folder or a mirror.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { K3spanError } from "../errors";
import { scriptResult } from "../host/script";
import type { RemoteShell } from "../host/runner";

const binaries: Readonly<Record<string, string>> = {
  amd64: "k3s",
  arm64: "k3s-arm64",
  arm: "k3s-armhf",
};

/** Fills the host's cache with the installer, the binary and the images, which host.sh then installs. */
export async function stageRelease(
  shell: RemoteShell,
  source: string,
  release: string,
): Promise<void> {
  const cached = await shell.run("stage", "list");
  const architecture = scriptResult(cached, "architecture") ?? "";
  const names = {
    sums: `sha256sum-${architecture}.txt`,
    binary: binaries[architecture] ?? "k3s",
    images: [".tar.zst", ".tar.gz", ".tar"].map(
      (ending) => `k3s-airgap-images-${architecture}${ending}`,
    ),
  };
  if (!path.isAbsolute(source)) {
    await shell.run("stage", "download", {
      data: { ...names, images: names.images.join(" "), mirror: source },
      timeLimit: 3600,
    });
    return;
  }

  const find = (...candidates: string[]): string => {
    const found = [path.join(source, release), source]
      .flatMap((folder) => candidates.map((name) => path.join(folder, name)))
      .find((file) => existsSync(file));
    if (found) return found;
    throw new K3spanError(
      "invalid-input",
      `node ${shell.node}: ${source} has no ${candidates[0]} for k3s ${release}. Download it from that release.`,
    );
  };
  const sumsFile = find(names.sums);
  const sums = readFileSync(sumsFile, "utf8").split(/\s+/);
  const images = find(...names.images);
  const files = {
    "install.sh": find("install.sh"),
    k3s: find(names.binary),
    [path.basename(images)]: images,
  };
  for (const [name, file] of Object.entries(files)) {
    const sum = await checksum(file);
    // k3s publishes no checksum of its installer.
    if (name !== "install.sh" && sums[sums.indexOf(path.basename(file)) - 1] !== sum) {
      throw new K3spanError(
        "invalid-input",
        `node ${shell.node}: ${file} does not match ${sumsFile}. Download it again.`,
      );
    }
    if (cached.includes(`${sum}  ${name}\n`)) continue;
    await shell.run("stage", "take", { data: { upload: await shell.upload(file), name, sum } });
  }
}

/** Many nodes get the same large files. */
const checksums = new Map<string, Promise<string>>();

function checksum(file: string): Promise<string> {
  const hash = createHash("sha256");
  const sum =
    checksums.get(file) ?? pipeline(createReadStream(file), hash).then(() => hash.digest("hex"));
  checksums.set(file, sum);
  return sum;
}
