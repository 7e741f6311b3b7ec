import { messageOf, type Problem } from "../errors";

/** What reading has found wrong or skipped, gathered so that one error can report it all. */
export class Findings {
  readonly problems: Problem[] = [];
  readonly notes: string[] = [];

  add(path: string, message: string): void {
    this.problems.push({ path, message });
  }

  /** What `work` gives, or undefined if it throws. That is then a problem at `path`. */
  attempt<T>(path: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      const { code, file = path, line } = error as { code?: string; file?: string; line?: number };
      const message = code === "ENOENT" ? "no such file or folder" : messageOf(error);
      this.add(line ? `${file}:${line}` : path, message);
      return undefined;
    }
  }
}
