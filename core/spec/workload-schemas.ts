// What users may write of folders, Helm releases and Secrets.
import { z } from "zod";
import { asSecrets, mergeValues, secretKey } from "../values/secrets";
import * as value from "../values/schemas";

export const namespace = value.shaped(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "a namespace's name");
const values = z.record(z.string(), z.unknown());

function oneOrMore<T extends z.ZodType<string>>(
  item: T,
): z.ZodType<string[], z.input<T> | readonly z.input<T>[]> {
  return z.union([item.transform((one) => [one]), z.array(item)], "expected text, or a list of it");
}

const shared = {
  createNamespace: value.flag.optional().describe("Make `namespace` too. Default false."),
  secretValues: values.optional().describe("Merged over `values`, and kept secret."),
  after: oneOrMore(value.text)
    .optional()
    .describe("The folders and releases that must be ready first, by name."),
  wait: value.flag.optional().describe("Wait until its pods are ready. Default true."),
  timeout: value.wholeNumber(1, 86400).optional().describe("Seconds for each wait. Default 300."),
};

interface WithValues {
  readonly values?: Record<string, unknown> | undefined;
  readonly secretValues?: Record<string, unknown> | undefined;
}

function withSecretValues<T extends WithValues>({
  secretValues,
  ...rest
}: T): Omit<T, "secretValues"> {
  return secretValues
    ? { ...rest, values: mergeValues(rest.values ?? {}, asSecrets(secretValues)) }
    : rest;
}

const operation = z.strictObject({
  op: value.oneOf(["add", "remove", "replace", "move", "copy", "test"]),
  path: value.shaped(/^\//, "a JSON pointer such as /spec/replicas"),
  from: value.shaped(/^\//, "a JSON pointer such as /spec/replicas").optional(),
  value: z.unknown().optional(),
});

export const patchSchema = z
  .strictObject({
    target: z
      .strictObject({
        kind: value.text.optional().describe("Such as Deployment."),
        group: z.string().optional().describe("The API group, such as apps."),
        namespace: value.text.optional().describe("A name or a glob."),
        name: value.text.optional().describe("A name or a glob."),
        labels: value.labels.optional().describe("Labels that the object must have."),
      })
      .describe("Which objects to patch: those that match every key."),
    merge: values.optional().describe("A JSON Merge Patch."),
    json: z.array(operation).optional().describe("A JSON Patch."),
  })
  .refine(({ merge, json }) => !merge !== !json, "give either merge or json");

export const manifestFolderSchema = z
  .strictObject({
    path: value.text.describe("A folder, read at any depth, or one file."),
    name: value.text.optional().describe("Its name in `after`. Default: the last part of `path`."),
    include: oneOrMore(value.text).optional().describe("Globs: read only these files."),
    exclude: oneOrMore(value.text).optional().describe("Globs: skip these files and folders."),
    namespace: namespace.optional().describe("For objects that name none."),
    template: value.flag.optional().describe("Render every file as a template. Default false."),
    values: values.optional().describe("What templates and hooks see as `values`."),
    patches: z.array(patchSchema).optional().describe("Applied in order, after templates."),
    hooks: value.text.optional().describe("A JavaScript module of transformers and validators."),
    validate: value.flag.optional().describe("Check against the schemas first. Default true."),
    restartOnChange: value.flag
      .optional()
      .describe("Roll a workload when a ConfigMap or Secret that it names changes. Default false."),
    ...shared,
  })
  .transform(withSecretValues);

const releaseSchema = z
  .strictObject({
    chart: value.text.describe("A name in `repo`, an oci:// reference, a URL or a local path."),
    repo: value
      .shaped(/^https?:\/\//, "an http or https URL")
      .optional()
      .describe("Its URL."),
    version: value.text
      .optional()
      .describe("The chart's version. Default: as installed, or the newest."),
    username: value.text.optional().describe("A login to `repo`."),
    password: value.text.optional().describe("A login to `repo`; a secret."),
    namespace: namespace.optional().describe('Default "default".'),
    valuesFiles: oneOrMore(value.text).optional().describe("Helm's values files, in order."),
    values: values.optional().describe("Helm's values, over those of the files."),
    hooks: value.flag.optional().describe("Run the chart's hooks. Default true."),
    ...shared,
  })
  .transform(withSecretValues);

const secretText = z.union(
  [z.string().transform((text) => ({ [secretKey]: text })), z.object({ [secretKey]: z.string() })],
  "expected text; put it in quotes",
);

const secretSchema = z.strictObject({
  namespace: oneOrMore(namespace).optional().describe('One or several. Default "default".'),
  type: value.text.optional().describe("Default Opaque."),
  data: z
    .record(value.shaped(/^[\w.-]+$/, "a key of letters, digits, - _ and ."), secretText)
    .describe("Its keys, with plain text as values."),
});

const objectName = value.shaped(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, "a Kubernetes name");

export const workloadsSchema = z.strictObject({
  manifests: z.array(manifestFolderSchema).optional().describe("Folders of manifests to apply."),
  helm: z
    .record(objectName.max(53, "is longer than Helm's 53 characters"), releaseSchema)
    .optional()
    .describe("Helm releases, by name."),
  secrets: z.record(objectName, secretSchema).optional().describe("Secrets to make, by name."),
  allowDataLoss: z
    .union([value.flag, z.array(value.text)], "expected a list of objects' ids, or true")
    .optional()
    .describe("The objects with data that may be deleted or recreated, by id; or true for all."),
});

/** A stack that holds workloads alone. */
export const workloadStackSchema = workloadsSchema.extend({
  cluster: value.text.describe("The stack of the cluster that this one's workloads go to."),
});

/** Matches the dotted paths of what templates, hooks and charts get as values. */
export const valuePaths = /^(?:manifests\.\d+|helm\..+?)\.(?:values|secretValues)\./;

export const workloadKeys: readonly string[] = Object.keys(workloadsSchema.shape);

export type WorkloadsInput = z.input<typeof workloadsSchema>;
export type WorkloadsSpec = z.output<typeof workloadsSchema>;
export type ManifestFolder = z.input<typeof manifestFolderSchema>;
export type FolderSpec = z.output<typeof manifestFolderSchema>;
export type ReleaseSpec = z.output<typeof releaseSchema>;
export type Patch = z.output<typeof patchSchema>;

export function hasWorkloads({ manifests = [], helm = {}, secrets = {} }: WorkloadsSpec): boolean {
  return manifests.length + Object.keys({ ...helm, ...secrets }).length > 0;
}
