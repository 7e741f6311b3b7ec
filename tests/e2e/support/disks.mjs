// Small disks of a test's own, to fill up or to lose power.
import { execFileSync } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../../support/files.mjs";

const run = (command, ...args) => execFileSync(command, args, { stdio: "pipe" });

export function mountTmpfs(folder, size) {
  run("mount", "-t", "tmpfs", "-o", `size=${size}`, "k3span-test", folder);
  const filler = join(folder, "filler");
  return {
    fill() {
      try {
        for (;;) appendFileSync(filler, Buffer.alloc(2 ** 16));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    makeRoom: () => rmSync(filler),
    unmount: () => run("umount", "--lazy", folder),
  };
}

/** Like XFS, it may store a file's new name before its data. */
export function mountDisk(folder) {
  const newImage = () => join(folderWith(), "image");
  const mount = (file) => run("mount", "-o", "loop,noauto_da_alloc", file, folder);
  const unmount = () => run("umount", "--lazy", folder);
  let image = newImage();
  run("mkfs.ext4", "-q", image, "32M");
  mount(image);
  return {
    /** Goes on with what had reached the disk, without what was only in memory. */
    cutPower() {
      // Flushing any new file stores all names, as the journal does every few seconds.
      run("dd", "if=/dev/zero", `of=${folder}/tick`, "count=1", "conv=fsync");
      const survivor = newImage();
      run("cp", image, survivor);
      unmount();
      mount((image = survivor));
    },
    unmount,
  };
}
