import { renderWorkloads } from "../../../dist/core/manifests/render.js";
import { parse } from "../../../dist/core/spec/parse.js";
import { workloadsSchema } from "../../../dist/core/spec/workload-schemas.js";
import { folderWith } from "../../support/files.mjs";

/** An object as one line of JSON. `kind` may be `apps/v1 Deployment`, and `name` `namespace/name`. */
export function object(kind, name, more = {}) {
  const [own, apiVersion = "v1"] = kind.split(" ").reverse();
  const [short, namespace] = name.split("/").reverse();
  const metadata = { name: short, namespace, ...more.metadata };
  return JSON.stringify({ apiVersion, kind: own, ...more, metadata });
}

export function renderSpec(files, spec, facts) {
  const checked = parse(workloadsSchema, spec, "The config");
  return renderWorkloads(checked, folderWith(files), facts && (() => facts));
}

/** One folder with these files and these keys. */
export const renderFolder = (files, keys = {}, facts = undefined) =>
  renderSpec(files, { manifests: [{ path: ".", ...keys }] }, facts);

export const objectsOf = (...args) => renderFolder(...args).steps.map((step) => step.object);
export const idsOf = (...args) => renderFolder(...args).steps.map(({ id }) => id);
