import * as pulumi from "@pulumi/pulumi";
import { K3spanError, messageOf } from "../../core/errors";
import { isJsonObject } from "../../core/objects";
import { throwForUser } from "../user-error";

/** Stands for what a running machine was made of, once its cloud no longer offers that. */
export const withdrawn = "withdrawn-by-the-cloud";

type Ask<T> = (opts: pulumi.InvokeOptions) => Promise<T>;

/** Questions to one provider. Each costs a call on every update, so none is asked twice. */
export class Lookups {
  private readonly answers = new Map<string, Promise<unknown>>();

  /** @param ids what each name has stood for so far, by question. `findSame` and `chooseSame` add to it. */
  constructor(
    /** Starts each message: the cloud, and the place in it. */
    private readonly place: string,
    private readonly provider: pulumi.ProviderResource,
    private readonly ids: Record<string, string> = {},
  ) {}

  /**
   * `wanted` identifies the question, and completes "cannot find …".
   * The answer is undefined in a preview that does not know the provider's own settings yet.
   */
  find<T>(wanted: string, fix: string, ask: Ask<T>): Promise<T | undefined> {
    return this.answer(wanted, ask).catch((error: unknown) =>
      this.fail(wanted, `${fix}\n  The provider said: ${messageOf(error).replace(/\s+/g, " ")}`),
    );
  }

  /** For what machines stand in, such as a network: once found, it is asked for by its id, whatever is named so later. */
  async findSame<T extends { id: string | number }>(
    wanted: string,
    fix: string,
    ask: (opts: pulumi.InvokeOptions, id: string | undefined) => Promise<T>,
  ): Promise<T | undefined> {
    const found = await this.find(wanted, fix, (opts) => ask(opts, this.ids[wanted]));
    if (found) this.ids[wanted] = String(found.id);
    return found;
  }

  /** The first of `choices`, and from then on that one for as long as it is among them. */
  chooseSame<T extends { id: unknown }>(wanted: string, choices: readonly [T, ...T[]]): T {
    const chosen = choices.find(({ id }) => id === this.ids[wanted]) ?? choices[0];
    // An Output is the id of something that k3span makes itself.
    if (typeof chosen.id === "string") this.ids[wanted] = chosen.id;
    return chosen;
  }

  /** For what a machine is made of, such as an image. One that stays as it is can do without the answer. */
  findPart<T extends { id: string }>(
    { isKept }: { readonly isKept: boolean },
    wanted: string,
    fix: string,
    ask: Ask<T>,
  ): Promise<{ id: string } | undefined> {
    return isKept
      ? this.answer(wanted, ask).catch(() => ({ id: withdrawn }))
      : this.find(wanted, fix, ask);
  }

  fail(wanted: string, fix: string): never {
    return this.refuse(`cannot find ${wanted}. ${fix}`);
  }

  refuse(message: string): never {
    return throwForUser(new K3spanError("invalid-input", `${this.place}: ${message}`));
  }

  private answer<T>(wanted: string, ask: Ask<T>): Promise<T | undefined> {
    if (!this.answers.has(wanted)) {
      const answer = ask({ provider: this.provider });
      this.answers.set(
        wanted,
        answer.then((it) => (isNoAnswer(it) ? undefined : it)),
      );
    }
    return this.answers.get(wanted) as Promise<T | undefined>;
  }
}

/** What the engine gives in the place of a provider that it could not configure. */
function isNoAnswer(answer: unknown): boolean {
  return pulumi.runtime.isDryRun() && isJsonObject(answer) && Object.keys(answer).length === 0;
}
