import { cloudProblems } from "./cloud-rules";
import { K3spanError, type Problem, problemsError } from "../errors";
import { resolveUserPath } from "../paths";
import { inlineFiles } from "./host-files";
import { resolveAliases } from "./ssh-aliases";
import { expandGroups } from "./groups";
import { inlineKeys } from "./key-files";
import { withListedNodes } from "./node-list";
import { check } from "./parse";
import { poolProblems } from "./pool-rules";
import { missingMaster, ruleProblems } from "./rules";
import { type Spec, specSchema } from "./schema";

/** Every update reads and writes the whole state, which grows with the nodes. */
const maxNodes = 1200;

const podRange = "k3s.config.cluster-cidr";

export interface CheckOptions {
  /** Adds what the cluster has beyond this spec, for the rules that see all nodes. */
  readonly complete?: (spec: Spec) => Spec;
  /** The spec is some of a cluster's nodes, and need not hold the master. */
  readonly partial?: boolean;
  /** The cluster has been founded, and can do without its master. */
  readonly running?: boolean;
  /** A key file that only the agent or a passphrase opens is no problem yet. */
  readonly keysLater?: boolean;
}

/** Parses a spec and reads its key files and expands its groups, or throws one error with every problem. */
export function checkSpec(given: unknown, baseDir: string, options: CheckOptions = {}): Spec {
  const input = withListedNodes(given, baseDir);
  refuseTooMany(input);
  const parsed = check(specSchema, input);
  const withHosts = resolveAliases(withSourceFrom(baseDir, parsed.value ?? validPart(input)));
  const withKeys = inlineKeys(withHosts.spec, baseDir, options.keysLater);
  const withFiles = inlineFiles(withKeys.spec, baseDir);
  const { spec, problems: groupProblems } = expandGroups(withFiles.spec);
  const cluster = options.complete?.(spec) ?? spec;
  refuseTooMany(cluster);
  const problems: Problem[] = [
    // The master may be among the nodes that did not parse.
    ...(parsed.problems ?? (options.partial || options.running ? [] : missingMaster(cluster))),
    ...withHosts.problems,
    ...withKeys.problems,
    ...withFiles.problems,
    ...groupProblems,
    // Whether some nodes fit depends on the running cluster's range, not on the default one.
    ...ruleProblems(cluster).filter(
      ({ path }) => !options.partial || spec.k3s?.config?.["cluster-cidr"] || path !== podRange,
    ),
    // These would ask for keys that are only missing because they did not parse, or are the cluster's.
    ...(parsed.problems || options.partial
      ? []
      : [...cloudProblems(cluster), ...poolProblems(cluster)]),
  ];
  if (problems.length > 0)
    throw problemsError("invalid-input", "The config is not valid", problems);
  return spec;
}

/** Comes before the other checks, which would be slow to say it. */
export function refuseTooMany(spec: unknown): void {
  const { nodes } = (spec ?? {}) as Spec;
  const count = Object.keys(nodes instanceof Object ? nodes : {}).length;
  if (count <= maxNodes) return;
  throw new K3spanError(
    "invalid-input",
    `A cluster can have ${maxNodes} nodes, and this one would have ${count}. Split it into several clusters.`,
  );
}

function withSourceFrom(baseDir: string, spec: Spec): Spec {
  const source = spec.k3s?.source;
  if (source === undefined) return spec;
  const absolute = /^https?:\/\//.test(source)
    ? source.replace(/\/+$/, "")
    : resolveUserPath(baseDir, source);
  return { ...spec, k3s: { ...spec.k3s, source: absolute } };
}

type Branch = Record<PropertyKey, unknown>;

/** Cuts away whatever does not parse, so that the rules can still be tried on the rest. */
function validPart(input: unknown): Spec {
  const root: Branch = { spec: JSON.parse(JSON.stringify(input ?? {})) };
  for (;;) {
    const { data, error } = specSchema.safeParse(root.spec ?? {});
    if (data) return data;
    for (const issue of error.issues) {
      const keys = issue.code === "unrecognized_keys" ? issue.keys.map((key) => [key]) : [[]];
      for (const key of keys) cut(root, ["spec", ...issue.path, ...key]);
    }
  }
}

/** Deletes the value at `path` or, where that is missing, the nearest one that holds it. */
function cut(parent: Branch, [key = "", next, ...rest]: PropertyKey[]): void {
  const child = parent[key];
  if (next !== undefined && child instanceof Object && Object.hasOwn(child, next)) {
    cut(child as Branch, [next, ...rest]);
  } else {
    delete parent[key];
  }
}
