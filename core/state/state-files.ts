// A stack's files in a file backend. Pulumi never flushes them, and on a full disk it puts what it
// could write in the place of the state, and then of its .bak. So each whole state is kept aside.
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  statSync,
  watch,
} from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { flush, putDurably } from "../durable-file";

/** What is read here of Pulumi's format. */
export interface Checkpoint {
  readonly stack: string;
  readonly latest?: {
    readonly manifest?: { readonly time?: string };
    readonly resources?: readonly unknown[];
  };
}

/** The folder of a `file://` backend; undefined for any other. */
export function folderOfBackend(url: string | undefined): string | undefined {
  return /^file:\/\/([^?]*)/.exec(url ?? "")?.[1];
}

export function stacksFolder(root: string): string {
  return path.join(root, ".pulumi/stacks/k3span");
}

export class StateFiles {
  /** @param root the backend's folder */
  constructor(
    readonly root: string,
    readonly stack: string,
  ) {}

  get state(): string {
    const plain = path.join(stacksFolder(this.root), `${this.stack}.json`);
    return [plain, `${plain}.gz`, `${plain}.zst`].find((file) => existsSync(file)) ?? plain;
  }

  /** Says which layout the backend has. */
  get meta(): string {
    return path.join(this.root, ".pulumi/meta.yaml");
  }

  /** Named and placed so that Pulumi renames and removes it with the stack, and never reads it. */
  aside(kind: "whole" | "damaged"): string {
    return path.join(this.folder("history"), `${this.stack}-last.${kind}.json`);
  }

  folder(kind: "history" | "backups" | "locks/organization"): string {
    return path.join(this.root, ".pulumi", kind, "k3span", this.stack);
  }

  /** Keeps each whole state from now on. Call what it returns after the last has been written. */
  guard(): () => void {
    const keep = (): void => {
      try {
        this.keepIfWhole();
      } catch {
        // The one that was kept before stays, and Pulumi reports what is wrong with the disk.
      }
    };
    keep();
    let due: NodeJS.Immediate | undefined;
    const onChange = (_event: string, name: string | null): void => {
      if (name !== path.basename(this.state)) return;
      clearImmediate(due);
      due = setImmediate(keep);
    };
    try {
      watch(stacksFolder(this.root), { persistent: false }, onChange).on("error", keep);
    } catch {
      // There is no stack yet, or no watch to be had. The first and the last state are still kept.
    }
    return keep;
  }

  private keepIfWhole(): void {
    const { state } = this;
    const [current, kept] = [state, this.aside("whole")].map(
      (file) => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino,
    );
    if (current === undefined || (current > 0 && current === kept)) return;
    mkdirSync(this.folder("history"), { recursive: true });
    putDurably(this.aside("whole"), (draft) => {
      linkOrCopy(state, draft);
      if (!readCheckpoint(draft)) throw new Error("It is cut short.");
    });
    const alsoRead = [this.meta, `${this.meta}.attrs`, `${state}.attrs`, path.dirname(state)];
    for (const each of alsoRead.filter((it) => existsSync(it))) flush(each);
  }
}

/** Pulumi replaces its files and never edits one, so a link is a copy that needs no room. */
export function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    copyFileSync(from, to);
  }
}

/** Undefined if the file is not whole. */
export function readCheckpoint(file: string): Checkpoint | undefined {
  return (readJson(file) as { checkpoint?: Checkpoint } | null | undefined)?.checkpoint;
}

/** Undefined if the file is not whole. It may be compressed with gzip. */
export function readJson(file: string): unknown {
  const bytes = readFileSync(file);
  try {
    return JSON.parse((bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString());
  } catch {
    return undefined;
  }
}
