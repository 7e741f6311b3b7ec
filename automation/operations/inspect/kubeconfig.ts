import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { isMap, isSeq, type Node, parse, parseDocument } from "yaml";
import { K3spanError } from "../../../core/errors";
import { resolveUserPath } from "../../../core/paths";
import { combinedSpec } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { withWorkspace } from "../../engine/workspace";
import { writePrivateFile } from "../../private-file";
import {
  type ClusterOptions,
  type DryRunOptions,
  kubeconfigOf,
  runningCluster,
} from "../cluster/clusters";
import { reachesApiBySsh } from "../../../core/spec/firewall";

export interface SaveKubeconfigOptions extends ClusterOptions, DryRunOptions {
  /** @default with `merge`, the first file of $KUBECONFIG, or ~/.kube/config */
  readonly file?: string | undefined;
  /** Keep the file's other entries, and its current context. @default false */
  readonly merge?: boolean | undefined;
}

export interface SaveKubeconfigResult {
  readonly file: string;
  /** The name of the cluster's context there. */
  readonly context: string;
  readonly dryRun: boolean;
}

export function kubeconfig(context: Context, { cluster }: ClusterOptions): Promise<string> {
  return withWorkspace(context, async (workspace) => {
    const { record, outputs } = await runningCluster(workspace, cluster);
    const step =
      'This kubeconfig works while "k3span tunnel" runs, as the API is reached through SSH.';
    if (reachesApiBySsh(combinedSpec(record))) context.report({ step, state: "output" });
    return kubeconfigOf(outputs);
  });
}

export async function saveKubeconfig(
  context: Context,
  options: SaveKubeconfigOptions,
): Promise<SaveKubeconfigResult> {
  if (!options.merge && !options.file)
    throw new K3spanError("invalid-input", "Name the file to write.");
  const own = await kubeconfig(context, options);
  return writeKubeconfig(context, options, own, entryName(context, options, own));
}

/** What the admin's cluster, user and context are called where they are saved. */
export function entryName(
  { project: { userProject } }: Context,
  { cluster, merge }: SaveKubeconfigOptions,
  own: string,
): string {
  // Prefixed, since other tools name their entries "default" too.
  if (merge) return ["k3span", userProject, cluster].filter(Boolean).join("-");
  // A program of the user's names its cluster itself, and other projects have stacks of the same name.
  return userProject === undefined
    ? cluster
    : String(parseDocument(own).getIn(["clusters", 0, "name"]));
}

/** Replaces no entry but those called `name`. */
export function writeKubeconfig(
  context: Context,
  options: SaveKubeconfigOptions,
  own: string,
  name: string,
): SaveKubeconfigResult {
  const { merge = false, dryRun = false } = options;
  const usual = { ...process.env, ...context.env }.KUBECONFIG?.split(path.delimiter).find(Boolean);
  const file = resolveUserPath(process.cwd(), options.file ?? usual ?? "~/.kube/config");
  if (existsSync(file) && !statSync(file).isFile())
    throw new K3spanError("invalid-input", `Cannot write ${file}: it is not a file`);
  const before = existsSync(file) ? readFileSync(file, "utf8") : "";
  if (!merge && hasOtherClusters(before, name)) {
    const whose = name.includes("@") ? `the kubeconfig of ${name}` : "this cluster's kubeconfig";
    throw new K3spanError(
      "refused",
      `${file} holds something else than ${whose}. Merge into it, or name another file.`,
    );
  }
  const text = merge ? mergeKubeconfig(before, own, name, file) : own;
  if (!dryRun) writePrivateFile(file, text);
  return { file, context: name, dryRun };
}

function hasOtherClusters(text: string, cluster: string): boolean {
  const document = parseDocument(text);
  const isOwn =
    document.getIn(["clusters", 0, "name"]) === cluster && !document.hasIn(["clusters", 1]);
  return text.trim() !== "" && !isOwn;
}

interface Entries extends Record<"clusters" | "users", [object]> {
  readonly contexts?: [{ context: { namespace?: string } }];
}

/** Replaces the entries called `name`, and leaves all else as it is written. */
export function mergeKubeconfig(into: string, own: string, name: string, file: string): string {
  const document = parseDocument<Node>(into, { prettyErrors: false });
  const broken = (reason: string): K3spanError =>
    new K3spanError("invalid-input", `${file} is not a kubeconfig, and was left alone: ${reason}`);
  if (document.errors[0]) throw broken(document.errors[0].message);
  if (document.toJS() === null)
    document.contents = document.createNode({ apiVersion: "v1", kind: "Config" });
  if (!isMap(document.contents) || (document.get("kind") ?? "Config") !== "Config")
    throw broken("expected the kind Config");

  const { clusters, users, contexts } = parse(own) as Entries;
  const namespace = contexts?.[0].context.namespace;
  const entries = {
    clusters: { ...clusters[0], name },
    users: { ...users[0], name },
    contexts: { name, context: { cluster: name, user: name, ...(namespace && { namespace }) } },
  };
  for (const [key, entry] of Object.entries(entries)) {
    if (!document.get(key)) document.set(key, document.createNode([]));
    const list = document.get(key);
    if (!isSeq(list)) throw broken(`${key} is not a list`);
    const index = list.items.findIndex((item) => isMap(item) && item.get("name") === name);
    // The user may have given an earlier context a namespace.
    if (index < 0) list.add(document.createNode(entry));
    else if (key !== "contexts" || namespace) list.set(index, document.createNode(entry));
  }
  if (!document.get("current-context")) document.set("current-context", name);
  return document.toString({ lineWidth: 0 });
}
