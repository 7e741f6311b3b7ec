import type { Problem } from "../errors";
import type { NodeSpec, Spec } from "./schema";

/** Turns each node with a `count` into its members, NAME-0 and so on, which are nodes like any other. */
export function expandGroups(spec: Spec): { spec: Spec; problems: Problem[] } {
  if (!spec.nodes) return { spec, problems: [] };
  const problems: Problem[] = [];
  const nodes: Record<string, NodeSpec> = {};

  for (const [name, entry] of Object.entries(spec.nodes)) {
    const { count, without = [], ...node } = entry;
    const members = Array.from({ length: count ?? 0 }, (_, index) => `${name}-${index}`);
    for (const stray of without.filter(
      (member) => count === undefined || !isMemberName(name, member),
    )) {
      problems.push({
        path: `nodes.${name}.without`,
        message: `${stray} is not a member of a group ${name} with a count`,
      });
    }
    for (const member of count === undefined
      ? [name]
      : members.filter((it) => !without.includes(it))) {
      if (Object.hasOwn(nodes, member)) {
        problems.push({
          path: `nodes.${member}`,
          message: "is also the name of a group's member; list it under that group's `without`",
        });
      }
      nodes[member] = count === undefined ? node : { ...node, group: node.group ?? name };
    }
  }
  return { spec: { ...spec, nodes }, problems };
}

/** Also past the count, so that a group can shrink without its `without` being edited. */
function isMemberName(group: string, name: string): boolean {
  return name.replace(/-\d+$/, "") === group && name !== group;
}
