// One folder in, its objects out: find, render, parse.
import { existsSync, statSync } from "node:fs";
import path from "node:path";
import type { JsonObject } from "../objects";
import { check } from "../spec/parse";
import type { FolderSpec } from "../spec/workload-schemas";
import { inMebibytes, readText } from "../text-file";
import { objectsIn } from "./documents";
import type { ClusterFacts } from "./facts";
import { findManifests, type Found } from "./find";
import type { Findings } from "./findings";
import { kustomize } from "./kustomize";
import { limits } from "./limits";
import type { SourcedObject } from "./object";
import {
  Definitions,
  definitionsName,
  definitionsSchema,
  valuesInDefinitions,
} from "./templates/definitions";
import { Renderer } from "./templates/render";
import type { UnreadFile } from "./workload-set";
import { parseDocuments, type ParseOptions } from "./yaml";

/** What templates and hooks see. */
export interface RenderContext {
  readonly values: JsonObject;
  /** Reading it fails where no cluster is named. */
  readonly cluster: ClusterFacts;
}

interface Document {
  readonly value: unknown;
  readonly source: string;
}

export class FolderReader {
  /** What gave no object, though it may have given some before. */
  readonly unread: Omit<UnreadFile, "group">[] = [];
  private readonly definitions: Definitions;
  private readonly renderer: Renderer;
  private readonly renderedAhead = new Map<string, string>();
  private sizeAhead = 0;
  private size = 0;

  constructor(
    private readonly folder: FolderSpec,
    private readonly context: RenderContext,
    private readonly findings: Findings,
  ) {
    const isFile = statSync(folder.path, { throwIfNoEntry: false })?.isFile();
    this.renderer = new Renderer(isFile ? path.dirname(folder.path) : folder.path);
    this.definitions = new Definitions(context.values, (text, values) => this.render(text, values));
  }

  /** @param usedElsewhere charts, values files and modules, which need no note that they were skipped */
  read(usedElsewhere: readonly string[]): SourcedObject[] {
    const { folder, findings } = this;
    const found = findings.attempt(folder.path, () => findManifests(folder.path, folder)) ?? [];
    const isDefinitions = (it: Found): boolean =>
      it.kind === "file" && definitionsName.test(it.path);
    // These go first, since they tell which other files are only templates' bodies.
    const applied = found
      .filter(isDefinitions)
      .flatMap((it) => this.listedIn(it.path, this.applyTemplates(it.path)));
    const skipped = new Set([...usedElsewhere, ...this.definitions.bodies]);
    const listed = found.filter((it) => !isDefinitions(it) && !skipped.has(it.path));
    // Only its rendering tells which other files a template includes.
    for (const it of listed.filter((it) => this.isTemplate(it))) this.renderAhead(it.path);
    const rest = listed.filter((it) => !this.skipsAsPart(it));
    const others = rest.filter((it) => it.kind === "other" && !isPaperwork(it.path));
    if (others.length > 0) {
      const names = others.map((it) => path.relative(folder.path, it.path) || it.path);
      findings.notes.push(
        `${folder.path}: skipped ${names.slice(0, 10).join(", ")}${names.length > 10 ? " and more" : ""}, since only .yaml, .yml, .json and .j2 files are read.`,
      );
    }
    return [...rest.flatMap((it) => this.listedIn(it.path, this.objectsOf(it))), ...applied];
  }

  private isTemplate({ kind, path: file }: Found): boolean {
    return kind === "file" && (Boolean(this.folder.template) || /\.j2$/i.test(file));
  }

  /** A failure counts only if the file turns out to be no part of another. */
  private renderAhead(file: string): void {
    if (this.sizeAhead > limits.folderBytes) return;
    try {
      const text = this.render(readText(file), this.context.values, file);
      this.renderedAhead.set(file, text);
      this.sizeAhead += text.length;
    } catch {
      // It is rendered again in its turn, and reported then.
    }
  }

  private skipsAsPart({ kind, path: file }: Found): boolean {
    const { parts } = this.renderer;
    if (!parts.has(file)) return false;
    const why = `is a part of ${parts.get(file) ?? "a template"}`;
    this.noteUnread(file, why);
    if (kind === "file" && /^apiVersion:/m.test(readText(file)))
      this.findings.notes.push(
        `${file} is not applied by itself, since it ${why}. Start its name with a dot to say so.`,
      );
    return true;
  }

  private listedIn(file: string, objects: readonly SourcedObject[]): SourcedObject[] {
    return objects.map((it) => ({ ...it, file: this.relative(file) }));
  }

  private relative(file: string): string {
    return path.relative(this.folder.path, file).split(path.sep).join("/");
  }

  /** @param listing the file that stands for it: its own, or the one that applies it as a template */
  private noteUnread(file: string, why: string, listing: string = file): void {
    this.unread.push({ file: this.relative(listing), path: file, why });
  }

  private objectsOf(found: Found): SourcedObject[] {
    const { kind, path: file } = found;
    if (kind === "chart" && file === this.folder.path)
      this.findings.add(file, "is a Helm chart, and no folder of manifests. List it under helm");
    else if (kind === "chart")
      this.findings.notes.push(`${file} was skipped: it is a Helm chart. List it under helm.`);
    if (kind === "chart") this.noteUnread(file, "is skipped as a Helm chart");
    if (kind === "other" && !existsSync(file)) this.noteUnread(file, "is a link to nothing");
    if (kind === "kustomization") {
      const built = this.documents(
        file,
        () => kustomize(path.dirname(file)),
        () => file,
      );
      return this.objects(built, file);
    }
    if (kind !== "file") return [];
    if (this.isTemplate(found)) return this.rendered(file, this.context.values, "");
    return this.objects(this.plainDocuments(file), file);
  }

  private plainDocuments(file: string, options?: ParseOptions): Document[] {
    return this.documents(
      file,
      () => readText(file),
      (line) => `${file}:${line}`,
      options,
    );
  }

  private applyTemplates(file: string): SourcedObject[] {
    const documents = this.plainDocuments(file, { values: { file, paths: valuesInDefinitions } });
    if (documents.length === 0) this.noteUnread(file, "holds no template");
    return documents.flatMap(({ value, source }) => {
      const { value: document, problems = [] } = check(definitionsSchema, value);
      for (const { path, message } of problems) this.findings.add(source, `${path} ${message}`);
      const applications = this.findings.attempt(
        source,
        () => document && this.definitions.take(document, file, source),
      );
      return (applications ?? []).flatMap((it) =>
        this.rendered(it.file, it.values, ` for ${source}`, file),
      );
    });
  }

  private rendered(
    file: string,
    values: JsonObject,
    purpose: string,
    listing = file,
  ): SourcedObject[] {
    let template = "";
    const documents = this.documents(
      file,
      () => {
        template = readText(file);
        return this.renderedAhead.get(file) ?? this.render(template, values, file);
      },
      (line) => `${file}:${line} (as rendered${purpose})`,
    );
    // A condition or a loop that gives nothing means it.
    const isSwitchedOff = documents.length === 0 && template.includes("{%");
    return isSwitchedOff ? [] : this.objects(documents, file, listing);
  }

  private render(text: string, values: JsonObject, file?: string): string {
    const { context } = this;
    const variables = {
      values,
      get cluster() {
        return context.cluster;
      },
    };
    return this.renderer.render(text, variables, file);
  }

  private objects(documents: readonly Document[], file: string, listing = file): SourcedObject[] {
    const { notes } = this.findings;
    const known = notes.length;
    const objects = documents.flatMap((it) => objectsIn(it.value, it.source, this.findings));
    if (objects.length === 0) this.noteUnread(file, "holds no Kubernetes object", listing);
    else if (notes.length > known)
      this.noteUnread(file, "has a document that is no Kubernetes object", listing);
    return objects;
  }

  private documents(
    file: string,
    getText: () => string,
    sourceAt: (line: number) => string,
    options?: ParseOptions,
  ): Document[] {
    if (this.size > limits.folderBytes) return [];
    return parseDocuments(this.findings.attempt(file, getText) ?? "", options).flatMap(
      (document) => {
        const source = sourceAt(document.line);
        const isFull = (): boolean => this.size > limits.folderBytes;
        if (isFull()) return [];
        if (document.error !== undefined) this.findings.add(source, document.error);
        else this.size += document.size;
        if (isFull())
          this.findings.add(source, `takes the folder past ${inMebibytes(limits.folderBytes)}`);
        return document.error === undefined ? [{ value: document.value, source }] : [];
      },
    );
  }
}

function isPaperwork(file: string): boolean {
  return /^(licen[cs]e|notice|owners)$|\.(md|txt|rst)$/i.test(path.basename(file));
}
