import * as pulumi from "@pulumi/pulumi";
import { K3spanError, messageOf } from "../../core/errors";
import { isJsonObject } from "../../core/objects";
import { throwForUser } from "../user-error";

/** Questions to one provider. Each costs a call on every update, so none is asked twice. */
export class Lookups {
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(
    /** Starts each message: the cloud, and the place in it. */
    private readonly place: string,
    private readonly provider: pulumi.ProviderResource,
  ) {}

  /**
   * `wanted` identifies the question, and completes "cannot find …".
   * The answer is undefined in a preview that does not know the provider's own settings yet.
   */
  find<T>(
    wanted: string,
    fix: string,
    ask: (opts: pulumi.InvokeOptions) => Promise<T>,
  ): Promise<T | undefined> {
    if (!this.answers.has(wanted)) {
      const answer = ask({ provider: this.provider }).catch((error: unknown) =>
        this.fail(wanted, `${fix}\n  The provider said: ${messageOf(error).replace(/\s+/g, " ")}`),
      );
      this.answers.set(
        wanted,
        answer.then((it) => (isNoAnswer(it) ? undefined : it)),
      );
    }
    return this.answers.get(wanted) as Promise<T | undefined>;
  }

  fail(wanted: string, fix: string): never {
    return throwForUser(
      new K3spanError("invalid-input", `${this.place}: cannot find ${wanted}. ${fix}`),
    );
  }
}

/** What the engine gives in the place of a provider that it could not configure. */
function isNoAnswer(answer: unknown): boolean {
  return pulumi.runtime.isDryRun() && isJsonObject(answer) && Object.keys(answer).length === 0;
}
