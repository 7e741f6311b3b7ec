import type { NodeInfo } from "../../core/state/outputs";

type Member = Pick<NodeInfo, "role" | "cloud" | "group">;

const byNumber = new Intl.Collator("en", { numeric: true });

/** Node names by group: each role, `server`, each cloud and each `group`. All are names that Ansible and shells take. */
export function groupsOf(nodes: Readonly<Record<string, Member>>): Record<string, string[]> {
  const entries = Object.entries(nodes).sort(([a], [b]) => byNumber.compare(a, b));
  const having = (test: (node: Member) => boolean): string[] =>
    entries.filter(([, node]) => test(node)).map(([name]) => name);
  const [master, ha] = [having((it) => it.role === "master"), having((it) => it.role === "ha")];
  const groups = new Map([
    ["master", master],
    ["ha", ha],
    ["server", [...master, ...ha]],
    ["worker", having((it) => it.role === "worker")],
  ]);
  for (const [, { cloud }] of entries)
    groups.set(
      cloud,
      having((it) => it.cloud === cloud),
    );

  for (const group of new Set(entries.flatMap(([, node]) => node.group ?? []))) {
    const members = having((it) => it.group === group);
    const isTaken = (name: string): boolean =>
      /^(\d|all$|ungrouped$)/.test(name) || String(groups.get(name) ?? members) !== String(members);
    let name = group.replace(/\W/g, "_");
    while (isTaken(name)) name = `group_${name}`;
    groups.set(name, members);
  }
  return Object.fromEntries(groups);
}
