// A stack's file as it is written, for what Pulumi's reading of it loses or comes too late for.
import { existsSync } from "node:fs";
import { type Document, LineCounter, parseDocument } from "yaml";
import { K3spanError, messageOf } from "../errors";
import { fieldOf, type Tree } from "../records";
import { readText } from "../text-file";

/** A file that is missing is empty, and so is one that does not parse, which Pulumi reports. */
export class StackFile {
  readonly text: string;
  readonly document: Document;
  private readonly lineCounter = new LineCounter();

  constructor(readonly path: string) {
    try {
      this.text = existsSync(path) ? readText(path) : "";
    } catch (error) {
      throw new K3spanError("invalid-input", `${path}: ${messageOf(error)}`);
    }
    const options = { lineCounter: this.lineCounter, merge: true, uniqueKeys: false };
    const document = parseDocument(this.text, options);
    this.document = document.errors.length === 0 ? document : parseDocument("");
  }

  /** By key, with each secret as its `{ secure }`. */
  get config(): Tree {
    try {
      return fieldOf<Tree | null>(this.document.toJS({ maxAliasCount: 10_000 }), "config") ?? {};
    } catch (error) {
      // The rest of its message is an alias's name, which may be a password that starts with *.
      throw new K3spanError("invalid-input", `${this.path}: ${messageOf(error).split(": ")[0]}`);
    }
  }

  lineAt(offset: number): number {
    return this.lineCounter.linePos(offset).line;
  }
}
