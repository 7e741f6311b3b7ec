import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { isMap, isSeq, type Node, parse, parseDocument } from "yaml";
import { K3spanError } from "../../../core/errors";
import { resolveUserPath } from "../../../core/paths";
import type { Context } from "../../context";
import { withWorkspace } from "../../engine/workspace";
import { writePrivateFile } from "../../private-file";
import {
  type ClusterOptions,
  type DryRunOptions,
  kubeconfigOf,
  runningCluster,
} from "../cluster/clusters";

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
  return withWorkspace(context, async (workspace) =>
    kubeconfigOf((await runningCluster(workspace, cluster)).outputs),
  );
}

export async function saveKubeconfig(
  context: Context,
  options: SaveKubeconfigOptions,
): Promise<SaveKubeconfigResult> {
  const { cluster, merge = false, dryRun = false } = options;
  if (!merge && !options.file) throw new K3spanError("invalid-input", "Name the file to write.");
  const usual = { ...process.env, ...context.env }.KUBECONFIG?.split(path.delimiter).find(Boolean);
  const file = resolveUserPath(process.cwd(), options.file ?? usual ?? "~/.kube/config");
  const own = await kubeconfig(context, options);
  const before = existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8") : "";
  // A program of the user's names its cluster itself, and other projects have stacks of the same name.
  const { userProject } = context.project;
  const ownName =
    userProject === undefined ? cluster : String(parseDocument(own).getIn(["clusters", 0, "name"]));
  if (!merge && hasOtherClusters(before, ownName)) {
    throw new K3spanError(
      "refused",
      `${file} holds something else than this cluster's kubeconfig. Merge into it, or name another file.`,
    );
  }
  // Prefixed, since other tools name their entries "default" too.
  const name = merge ? ["k3span", userProject, cluster].filter(Boolean).join("-") : ownName;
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

type Entries = Record<"clusters" | "users", [object]>;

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

  const { clusters, users } = parse(own) as Entries;
  const entries = {
    clusters: { ...clusters[0], name },
    users: { ...users[0], name },
    contexts: { name, context: { cluster: name, user: name } },
  };
  for (const [key, entry] of Object.entries(entries)) {
    if (!document.get(key)) document.set(key, document.createNode([]));
    const list = document.get(key);
    if (!isSeq(list)) throw broken(`${key} is not a list`);
    const index = list.items.findIndex((item) => isMap(item) && item.get("name") === name);
    // The user may have given an earlier context a namespace.
    if (index < 0) list.add(document.createNode(entry));
    else if (key !== "contexts") list.set(index, document.createNode(entry));
  }
  if (!document.get("current-context")) document.set("current-context", name);
  return document.toString({ lineWidth: 0 });
}
