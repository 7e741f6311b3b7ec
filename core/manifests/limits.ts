import { maxFileBytes, mebibyte } from "../text-file";

/** Far above real use: Kubernetes itself stores no object over 1.5 MiB. docs/workloads.md lists them. */
export const limits = {
  /** Of one file, and of what one template or one Kustomize build gives. */
  bytes: maxFileBytes,
  /** Of one folder's text, after templates and aliases. */
  folderBytes: 128 * mebibyte,
  depth: 100,
  /** Of one document's maps, lists and scalars, with aliases expanded. */
  values: 2_000_000,
  templateSteps: 1_000_000,
  objects: 10_000,
} as const;
