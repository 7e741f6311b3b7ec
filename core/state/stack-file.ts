// A stack's file as it is written, for what Pulumi's reading of it loses or comes too late for.
import { existsSync } from "node:fs";
import { loadAll, type YAMLException } from "js-yaml";
import { type Document, isScalar, LineCounter, parseDocument, Scalar, visit } from "yaml";
import { K3spanError, messageOf } from "../errors";
import { fieldOf, type JsonObject } from "../objects";
import { readText } from "../text-file";

/** An unquoted key or value of k3span's config. */
export interface PlainScalar {
  /** From a key of the config, without its `k3span:`. */
  readonly path: readonly string[];
  readonly isKey: boolean;
  readonly line: number;
  readonly source: string;
  /** As YAML 1.2 reads it. */
  readonly value: unknown;
}

type Unplaced = Omit<PlainScalar, "path">;

/** A file that is missing is empty. So is the `config` of one that is not strict YAML. */
export class StackFile {
  readonly text: string;
  private readonly document: Document;
  private readonly lineCounter = new LineCounter();

  constructor(readonly path: string) {
    try {
      this.text = existsSync(path) ? readText(path) : "";
    } catch (error) {
      throw new K3spanError("invalid-input", `${path}: ${messageOf(error)}`);
    }
    const options = { lineCounter: this.lineCounter, merge: true, uniqueKeys: false };
    this.document = parseDocument(this.text, options);
  }

  /** By key, with each secret as its `{ secure }`. */
  get config(): JsonObject {
    return (this.isStrict && fieldOf<JsonObject | null>(this.read(this.document), "config")) || {};
  }

  /** Read as leniently as Pulumi reads, which allows too little indentation in brackets and quotes. */
  get documents(): unknown[] {
    if (this.isStrict && this.document.contents) return [this.read(this.document)];
    try {
      return loadAll(this.text);
    } catch (error) {
      // Its message would quote the line, which may hold a password.
      const { mark } = error as Partial<YAMLException>;
      throw invalidYamlError(this.path, mark && mark.line + 1);
    }
  }

  /** Those that pass `isWanted`, at every place where an alias puts them. */
  plainScalars(isWanted: (scalar: Unplaced) => boolean): PlainScalar[] {
    const wanted = new Set<unknown>();
    const markerFor = (node: unknown, isKey = false): Unplaced | undefined => {
      if (!isScalar(node) || node.type !== "PLAIN" || node.tag) return undefined;
      const { line } = this.lineCounter.linePos(node.range?.[0] ?? 0);
      const scalar = { isKey, line, source: node.source ?? "", value: node.value };
      return isWanted(scalar) && wanted.add(scalar) ? scalar : undefined;
    };
    const marked = this.document.clone();
    visit(marked, {
      Pair(_, pair) {
        const marker =
          isScalar(pair.key) && typeof pair.key.value === "number" && markerFor(pair.key, true);
        if (marker) pair.value = new Scalar(marker);
      },
      Scalar(position, scalar) {
        if (position !== "key") scalar.value = markerFor(scalar) ?? scalar.value;
      },
    });
    const find = (value: unknown, path: string[], holders: unknown[]): PlainScalar[] => {
      if (wanted.has(value)) return [{ ...(value as Unplaced), path }];
      if (!(value instanceof Object) || holders.includes(value)) return [];
      return Object.entries(value).flatMap(([key, item]) =>
        find(
          item,
          [...path, path.length > 0 ? key : key.replace(/^k3span:/, "")],
          [...holders, value],
        ),
      );
    };
    return wanted.size > 0 ? find(fieldOf(this.read(marked), "config"), [], []) : [];
  }

  private get isStrict(): boolean {
    return this.document.errors.length === 0;
  }

  private read(document: Document): unknown {
    try {
      return document.toJS({ maxAliasCount: 10_000 }) as unknown;
    } catch (error) {
      visit(document, {
        Alias: (_, alias) => {
          if (alias.resolve(document)) return;
          const { line } = this.lineCounter.linePos(alias.range?.[0] ?? 0);
          throw new K3spanError(
            "invalid-input",
            `${this.path} is not valid YAML at line ${line}: it has an alias with no anchor. Text that starts with * needs quotes.`,
          );
        },
      });
      // The rest of its message may be an alias's name, which may be a password that starts with *.
      throw new K3spanError("invalid-input", `${this.path}: ${messageOf(error).split(": ")[0]}`);
    }
  }
}

export function invalidYamlError(file: string, line: number | undefined): K3spanError {
  return new K3spanError(
    "invalid-input",
    `${file} is not valid YAML${line ? ` at line ${line}` : ""}. Look there for a slip of indentation, a key that is repeated, or text that needs quotes.`,
  );
}
