// A stack's file as it is written, for what Pulumi's reading of it loses or comes too late for.
import { existsSync } from "node:fs";
import { loadAll, type YAMLException } from "js-yaml";
import { type Document, LineCounter, parseDocument } from "yaml";
import { K3spanError, messageOf } from "../errors";
import { fieldOf, type JsonObject } from "../objects";
import { readText } from "../text-file";

/** A file that is missing is empty. So are `document` and `config` of one that is not strict YAML. */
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
  get config(): JsonObject {
    return fieldOf<JsonObject | null>(this.root, "config") ?? {};
  }

  /** Read as leniently as Pulumi reads, which allows too little indentation in brackets and quotes. */
  get documents(): unknown[] {
    if (this.document.contents) return [this.root];
    try {
      return loadAll(this.text);
    } catch (error) {
      // Its message would quote the line, which may hold a password.
      const { mark } = error as Partial<YAMLException>;
      throw new K3spanError(
        "invalid-input",
        `${this.path} is not valid YAML${mark ? ` at line ${mark.line + 1}` : ""}. Look there for a slip of indentation, a key that is repeated, or text that needs quotes.`,
      );
    }
  }

  lineAt(offset: number): number {
    return this.lineCounter.linePos(offset).line;
  }

  private get root(): unknown {
    try {
      return this.document.toJS({ maxAliasCount: 10_000 }) as unknown;
    } catch (error) {
      // The rest of its message is an alias's name, which may be a password that starts with *.
      throw new K3spanError("invalid-input", `${this.path}: ${messageOf(error).split(": ")[0]}`);
    }
  }
}
