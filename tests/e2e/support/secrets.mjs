import { readdirSync, readFileSync } from "node:fs";

/** Reads the command line of every process, those on the lab's hosts too, until it is stopped. */
export function watchCommandLines() {
  const lines = new Set();
  const timer = setInterval(() => {
    for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
      try {
        lines.add(readFileSync(`/proc/${pid}/cmdline`, "utf8"));
      } catch {
        // It ended in between.
      }
    }
  }, 200).unref();
  return { text: () => [...lines].join("\n"), stop: () => clearInterval(timer) };
}

export function textOfFolder(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(`${entry.parentPath}/${entry.name}`, "utf8"))
    .join("\n");
}

/** A script that lists the files with `secret` in them that `user` can read. */
export const searchAs = (user, secret) => `
  printf '%s\\n' '${secret}' |
    runuser -u ${user} -- grep -rlsF -D skip -f - /etc /home /root /run /tmp /usr/local /var || true`;
