import { readFileSync } from "node:fs";

export interface ProcessStatus {
  /** Its first 15 characters. */
  readonly name: string;
  readonly isZombie: boolean;
  readonly parent: number;
  /** In hundredths of a second after the boot. */
  readonly startTicks: number;
}

/** Undefined for a process that has gone, and on any system but Linux. */
export function processStatus(pid: number): ProcessStatus | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [, name = "", rest = ""] = /\((.*)\) (.*)/s.exec(status) ?? [];
    const fields = rest.split(" ");
    return {
      name,
      isZombie: fields[0] === "Z",
      parent: Number(fields[1]),
      startTicks: Number(fields[19]),
    };
  } catch {
    return undefined;
  }
}
