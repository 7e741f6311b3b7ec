// What `up` does to pools: their members take the file's keys, and each pool is brought to its `min`.
import { type LoginSources, withLoginsFound } from "../lifecycle/find-logins";
import { checkSpec } from "../spec/check";
import { type Pool, poolsOf } from "../spec/pools";
import { combinedSpec } from "../state/ownership";
import { membersOf } from "../state/pool-members";
import type { DesiredSpec } from "../state/record";
import { silentHosts } from "./silent-hosts";

export async function withPoolsApplied(
  desired: DesiredSpec,
  sources: LoginSources,
): Promise<DesiredSpec> {
  const { ssh } = combinedSpec(desired);
  const logins = { ...sources, sharedSsh: ssh };

  async function namesOf(pool: Pool): Promise<string[]> {
    const members = membersOf(pool, desired);
    const lacking = pool.min - members.length;
    if (lacking <= 0) return members;
    const vacancies = pool.vacancies(members);
    const hasChoice = vacancies.length > lacking;
    const silent = hasChoice ? await silentHosts(pool.members(vacancies), logins) : [];
    const answering = vacancies.filter((name) => !silent.includes(name));
    return [...members, ...[...answering, ...silent].slice(0, lacking)];
  }

  const members = {};
  for (const pool of poolsOf(desired.file))
    Object.assign(members, pool.members(await namesOf(pool)));
  if (Object.keys(members).length === 0) return desired;
  const found = await withLoginsFound({ nodes: members }, logins);
  const { nodes } = checkSpec(found, sources.baseDir, { partial: true });
  return { ...desired, added: { ...desired.added, nodes: { ...desired.added.nodes, ...nodes } } };
}
