import { execFile } from "node:child_process";
import fs from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";

// Short, because a machine without internet may drop the packets rather than refuse them.
const ANSWER_LIMIT_MS = 8_000;
const TRANSFER_LIMIT_MS = 15 * 60_000;

/** Where Pulumi publishes `file` for a version of one of its repositories. */
export function releaseUrl(repository, version, file) {
  return `https://github.com/pulumi/${repository}/releases/download/v${version}/${file}`;
}

/** Unpacks the .tar.gz at `url` into `folder`. */
export async function download(url, folder) {
  const archive = path.join(folder, "download.tar.gz");
  const control = new AbortController();
  const limit = (ms, reason) => setTimeout(() => control.abort(new Error(reason)), ms);

  let timer = limit(ANSWER_LIMIT_MS, "no answer");
  try {
    const response = await fetch(url, { signal: control.signal });
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    clearTimeout(timer);
    timer = limit(TRANSFER_LIMIT_MS, "the transfer took too long");
    await fs.writeFile(archive, response.body);
  } finally {
    clearTimeout(timer);
    control.abort();
  }

  await promisify(execFile)("tar", ["--no-same-owner", "-xzf", archive, "-C", folder]);
  await fs.rm(archive);
}
