// Which nodes ask which in `k3span check`, and whom the answers blame.

export interface Member {
  readonly name: string;
  readonly network: string;
}

export interface Link {
  readonly from: string;
  readonly to: string;
}

/** A network's first node asks this many others at most, which covers every pair of 25 networks. */
const networksAsked = 12;

/**
 * Each node asks the next two of its own network and one of another, so a node that is cut off
 * stands out, and the links grow with the nodes. Every two networks get at least one.
 */
export function chooseLinks(members: readonly Member[]): Link[] {
  const byNetwork = new Map<string, string[]>();
  for (const { name, network } of members)
    byNetwork.set(network, [...(byNetwork.get(network) ?? []), name]);
  const networks = [...byNetwork.values()];
  const nth = <T>(list: readonly T[], index: number): T => list[index % list.length] as T;

  const links = new Map<string, Link>();
  const add = (from: string, to: string): void => {
    if (from !== to && !links.has(`${to} ${from}`)) links.set(`${from} ${to}`, { from, to });
  };
  const others = networks.length - 1;
  networks.forEach((nodes, networkIndex) => {
    const after = (distance: number): string[] => nth(networks, networkIndex + distance);
    nodes.forEach((node, index) => {
      add(node, nth(nodes, index + 1));
      add(node, nth(nodes, index + 2));
      if (others > 0) add(node, nth(after(1 + (index % others)), Math.floor(index / others)));
    });
    for (let distance = 1; distance <= Math.min(others, networksAsked); distance++)
      add(nth(nodes, 0), nth(after(distance), 0));
  });
  return [...links.values()];
}

/** The nodes that have failed links and no working one. With none working at all, nobody stands out. */
export function cutOffNodes(working: readonly Link[], failed: readonly Link[]): string[] {
  const ends = (links: readonly Link[]): Set<string> =>
    new Set(links.flatMap(({ from, to }) => [from, to]));
  const connected = ends(working);
  return working.length === 0 ? [] : [...ends(failed)].filter((node) => !connected.has(node));
}
