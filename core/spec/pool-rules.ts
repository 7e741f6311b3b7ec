// Rules for pools. A pool is checked as its members would be, also while it has none.
import type { Problem } from "../errors";
import { filterEntries } from "../objects";
import { cloudProblems, cloudWarnings } from "./cloud-rules";
import { configWarnings } from "./config-rules";
import { isMember, type Pool, poolLabel, poolsOf } from "./pools";
import { ruleProblems } from "./rules";
import type { Spec } from "./schema";

export function poolProblems(cluster: Spec): Problem[] {
  const pools = poolsOf(cluster);
  if (pools.length === 0) return [];
  return [
    ...pools.flatMap(sizeProblems),
    ...pools.flatMap((pool) => nameProblems(pool, pools, cluster)),
    ...memberProblems(cluster),
  ];
}

/** For nodes that a user gives. */
export function poolLabelProblems({ nodes = {} }: Spec): Problem[] {
  return Object.entries(nodes)
    .filter(([, node]) => isMember(node))
    .map(([name]) => ({
      path: `nodes.${name}.labels`,
      message: `${poolLabel} marks the members of a pool, and only k3span sets it`,
    }));
}

/** What the first member of a pool would bring on, when no one may be there to read it. */
export function poolWarnings(cluster: Spec): string[] {
  if (!cluster.pools) return [];
  const warningsOf = (spec: Spec): string[] => [...configWarnings(spec), ...cloudWarnings(spec)];
  const given = warningsOf(cluster);
  return warningsOf(withSamples(cluster).spec)
    .filter((warning) => !given.includes(warning))
    .map((warning) => `Once the pools have members: ${warning}`);
}

function sizeProblems({ name, min, max, spec }: Pool): Problem[] {
  const { hosts } = spec;
  if (!hosts && spec.max === undefined)
    return [{ path: `pools.${name}.max`, message: "is required on a cloud, to bound its bill" }];
  if (min > max) {
    const message = `is ${min}, and the pool can have ${max} members`;
    return [{ path: `pools.${name}.min`, message }];
  }
  if (!hosts || max <= hosts.length) return [];
  return [{ path: `pools.${name}.max`, message: `is ${max}, and hosts lists ${hosts.length}` }];
}

function nameProblems(pool: Pool, pools: readonly Pool[], { nodes = {} }: Spec): Problem[] {
  const strangers = pool.among(Object.keys(filterEntries(nodes, (node) => !isMember(node))));
  const names = [...(pool.hosts?.keys() ?? [])];
  const rival = pools.find((it) => it !== pool && names.some((name) => it.ownsName(name)));
  const repeated = pool.spec.hosts?.find(
    (host, index, all) =>
      all.indexOf(host) < index || ![...(pool.hosts?.values() ?? [])].includes(host),
  );
  const hostFaults = [
    rival && `would give a member a name of the pool ${rival.name}; rename one of the pools`,
    repeated && `lists ${repeated} twice, or another host that gives the same member's name`,
  ];
  return [
    ...strangers.map((name) => ({
      path: `nodes.${name}`,
      message: `is a name that the pool ${pool.name} gives its members; rename the node or the pool`,
    })),
    ...hostFaults.flatMap((message) =>
      message ? { path: `pools.${pool.name}.hosts`, message } : [],
    ),
  ];
}

function memberProblems(cluster: Spec): Problem[] {
  const { spec, samples } = withSamples(cluster);
  return [...ruleProblems(spec), ...cloudProblems(spec)].flatMap(({ path, message }) => {
    const [, node = "", key = ""] = /^nodes\.([^.]+)(.*)$/.exec(path) ?? [];
    const pool = samples.get(node);
    if (pool) return { path: `pools.${pool}${key.replace(/^\.host$/, ".hosts")}`, message };
    // A limit that only the samples exceed is the cluster's to meet when it grows.
    return message.split(/[^\w-]+/).some((word) => samples.has(word)) ? { path, message } : [];
  });
}

/** Adds each spare host, and one machine for each cloud's pool that has none. `samples` has their pools. */
function withSamples(cluster: Spec): { spec: Spec; samples: Map<string, string> } {
  const nodes = { ...cluster.nodes };
  const samples = new Map<string, string>();
  for (const pool of poolsOf(cluster)) {
    const taken = pool.among(Object.keys(cluster.nodes ?? {}));
    const first = taken.length === 0 ? [`${pool.name}-0`] : [];
    for (const name of pool.hosts ? pool.vacancies(taken) : first) {
      nodes[name] = pool.member(name);
      samples.set(name, pool.name);
    }
  }
  return { spec: { ...cluster, nodes }, samples };
}
