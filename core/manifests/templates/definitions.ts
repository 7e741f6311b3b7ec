// *.tmpl.yaml files: `define` names a template, and `apply` renders it with values.
import path from "node:path";
import { z } from "zod";
import type { JsonObject } from "../../objects";
import { suggestion } from "../../spec/parse";
import { mapLeaves } from "../../values/secrets";

export const definitionsName = /\.tmpl\.ya?ml$/i;

export const valuesInDefinitions = /^(?:define\.\d+\.defaults|apply\.\d+\.values)\./;

const values = z.record(z.string(), z.unknown()).nullish();

export const definitionsSchema = z.strictObject({
  define: z
    .array(z.strictObject({ name: z.string(), path: z.string(), defaults: values }))
    .nullish(),
  apply: z.array(z.strictObject({ name: z.string(), values })).nullish(),
});

export interface Application {
  /** The template's body. */
  readonly file: string;
  readonly values: JsonObject;
}

/** The named templates of one folder. */
export class Definitions {
  private readonly byName = new Map<
    string,
    { file: string; defaults: JsonObject; source: string }
  >();

  constructor(
    private readonly folderValues: JsonObject,
    private readonly render: (text: string, values: JsonObject) => string,
  ) {}

  /** The files that are templates' bodies, and so no manifests of their own. */
  get bodies(): string[] {
    return [...this.byName.values()].map(({ file }) => file);
  }

  /** Takes one document of `file`, and gives what it asks to have rendered. */
  take(document: z.infer<typeof definitionsSchema>, file: string, source: string): Application[] {
    for (const { name, path: body, defaults } of document.define ?? []) {
      const first = this.byName.get(name);
      if (first) throw new Error(`the template ${name} is defined in ${first.source} already`);
      const bodyFile = path.resolve(path.dirname(file), body);
      this.byName.set(name, { file: bodyFile, defaults: defaults ?? {}, source });
    }
    return (document.apply ?? []).map(({ name, values }) => {
      const definition = this.byName.get(name);
      if (!definition) {
        const hint = suggestion(name, [...this.byName.keys()]);
        throw new Error(`no template ${name} has been defined before this. ${hint}`.trim());
      }
      const { file, defaults } = definition;
      const given = { ...this.folderValues, ...this.rendered(values ?? {}, this.folderValues) };
      const wanted = Object.entries(defaults).filter(([key]) => !Object.hasOwn(given, key));
      return { file, values: { ...this.rendered(Object.fromEntries(wanted), given), ...given } };
    });
  }

  /** These files' own values may hold template text. The folder's values never count as such. */
  private rendered(own: JsonObject, visible: JsonObject): JsonObject {
    return mapLeaves(own, (leaf) =>
      typeof leaf === "string" && leaf.includes("{${")
        ? this.render(leaf, { ...own, ...visible })
        : leaf,
    );
  }
}
