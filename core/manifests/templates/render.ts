// The templates of one folder: reads, parses and runs them.
import { statSync } from "node:fs";
import path from "node:path";
import type { JsonObject } from "../../objects";
import { readText } from "../../text-file";
import { Meter } from "./meter";
import type { Value } from "./python/values";
import { Globals } from "./runtime/globals";
import { Interpreter, type LoadedTemplate } from "./runtime/interpreter";
import { parseTemplate } from "./syntax/statements";
import type { Template } from "./syntax/tree";
import { TemplateError } from "./template-error";

export class Renderer {
  /** By file that is included or imported: one that does so. */
  readonly parts = new Map<string, string | undefined>();
  private readonly sharedCopies = new Map<unknown, Value>();
  private readonly parsedByText = new Map<string, Template>();
  private readonly partsByFile = new Map<string, LoadedTemplate>();

  /** @param root where `include` and `import` look first */
  constructor(private readonly root: string) {}

  /** @param file the one that holds `source`, if it is a whole file */
  render(source: string, variables: JsonObject, file?: string): string {
    const rendering = {
      globals: new Globals(variables, this.sharedCopies),
      meter: new Meter(),
      load: (name: string, from: string | undefined) => this.load(name, from),
    };
    return new Interpreter(rendering, file).run(this.parse(source, file).body);
  }

  private parse(source: string, file: string | undefined): Template {
    try {
      const template = this.parsedByText.get(source) ?? parseTemplate(source);
      this.parsedByText.set(source, template);
      this.noteReferences(template, file);
      return template;
    } catch (error) {
      if (!(error instanceof TemplateError) || error.file) throw error;
      throw new TemplateError(error.message, error.line, file);
    }
  }

  /** A file stays a part while the branch that includes it is switched off. */
  private noteReferences({ references }: Template, from: string | undefined): void {
    for (const name of references) {
      const known = this.parts.size;
      const file = this.find(name, from);
      if (file && this.parts.size > known) this.readPart(file);
    }
  }

  private find(name: string, from: string | undefined): string | undefined {
    const file = [this.root, ...(from ? [path.dirname(from)] : [])]
      .map((folder) => path.resolve(folder, name))
      .find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.isFile());
    if (!file) return undefined;
    if (file !== from) this.parts.set(file, from);
    return file;
  }

  private load(name: string, from: string | undefined): LoadedTemplate | undefined {
    const file = this.find(name, from);
    return file === undefined ? undefined : this.readPart(file);
  }

  private readPart(file: string): LoadedTemplate {
    // Jinja drops a file's last line break.
    const part = this.partsByFile.get(file) ?? {
      file,
      body: this.parse(readText(file).replace(/\r?\n$/, ""), file).body,
    };
    this.partsByFile.set(file, part);
    return part;
  }
}
