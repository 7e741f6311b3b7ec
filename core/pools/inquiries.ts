// What a decision may need to know of clouds and hosts. Asking is slow, so it is done only when the answer matters.
import type { MachineSize, MachineType } from "../clouds/machine-size";
import { decide, type Outcome } from "./decide";
import type { Memory } from "./memory";
import { downMembers } from "./repairs";
import type { Situation } from "./situation";
import { advertised } from "./templates";

export interface Informant {
  /** Those of these members whose cloud says that it no longer has the machine. */
  vanished(members: readonly string[]): Promise<string[]>;
  /** Those of these vacancies whose host does not answer. */
  silent(vacancies: readonly string[]): Promise<string[]>;
  /** By the same keys: the size, or why the cloud did not tell it. */
  machineSizes(types: Record<string, MachineType>): Promise<Record<string, MachineSize | string>>;
}

/** How long it is taken for true that a machine still exists, that a host is off, or that a cloud will not tell. */
const answersHold = { exists: 60_000, silent: 60_000, noSize: 300_000 };

type Answer = keyof typeof answersHold;

export class Inquiries {
  /** By answer and subject, until when. */
  private readonly answers = new Map<string, number>();

  constructor(private readonly warn: (message: string) => void) {}

  /** Decides, and decides again once it has what the first decision lacked. */
  async decide(
    given: Omit<Situation, "vanished" | "silent">,
    informant: Informant,
  ): Promise<Outcome> {
    const { now, pools } = given;
    for (const [key, until] of this.answers) if (until <= now) this.answers.delete(key);
    const note = (answer: Answer, subjects: readonly string[]): void =>
      subjects.forEach((it) => this.answers.set(`${answer} ${it}`, now + answersHold[answer]));
    const holds = (answer: Answer, subject: string): boolean =>
      this.answers.has(`${answer} ${subject}`);

    const suspects = downMembers(given).filter((it) => !holds("exists", it));
    const vanished = new Set(suspects.length > 0 ? await informant.vanished(suspects) : []);
    const existing = suspects.filter((it) => !vanished.has(it));
    note("exists", existing);

    const tried = new Set<string>();
    const allVacancies = pools.flatMap(({ vacancies }) => vacancies);
    let { memory } = given;
    for (;;) {
      const silent = new Set(allVacancies.filter((it) => holds("silent", it)));
      const outcome = decide({ ...given, memory, vanished, silent });
      const added = outcome.action?.kind === "grow" ? outcome.action.members : [];
      const hosts = pools
        .filter(({ name, blueprint }) => !blueprint.machine && added.some((it) => it.pool === name))
        .flatMap(({ vacancies }) => vacancies.filter((it) => !tried.has(it) && !silent.has(it)));
      const unsized = outcome.unsized.filter((it) => !holds("noSize", it));
      if (hosts.length + unsized.length === 0) return outcome;

      hosts.forEach((it) => tried.add(it));
      const [offline, sizes] = await Promise.all([
        informant.silent(hosts),
        this.askSizes(pools, unsized, informant),
      ]);
      note("silent", offline);
      note("noSize", unsized);
      memory = { ...memory, advertised: { ...memory.advertised, ...sizes } };
    }
  }

  private async askSizes(
    pools: Situation["pools"],
    names: readonly string[],
    informant: Informant,
  ): Promise<Memory["advertised"]> {
    const asked = pools.filter(({ name }) => names.includes(name));
    if (asked.length === 0) return {};
    const types = asked.map(({ name, blueprint }) => [name, blueprint.machine] as const);
    const answers = await informant.machineSizes(
      Object.fromEntries(types) as Record<string, MachineType>,
    );
    const templates = asked.flatMap(({ name, blueprint: { digest } }) => {
      const size = answers[name] ?? "no answer";
      if (typeof size !== "string")
        return [[name, { digest, allocatable: advertised(size), labels: {} }] as const];
      this.warn(`The cloud of pool ${name} did not tell the size of its machines: ${size}`);
      return [];
    });
    return Object.fromEntries(templates);
  }
}
