// The journal's two pages as resources. core/state/journal.ts says what they hold, and why.
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { valueIfKnown } from "../components/known-values";
import {
  type Journal,
  type PageName,
  pageResourceName,
  type UnfinishedWork,
  unfinishedWork,
} from "../core/state/journal";
import type { StoredIntent } from "../core/state/operation";
import type { ClusterRecord } from "../core/state/record";

/** Every update reads or writes each page once, or the engine would delete it. */
export class StackJournal {
  /** As they are in the state. */
  readonly pages: Journal;

  constructor(readonly record: ClusterRecord | undefined) {
    this.pages = { ...record?.journal };
  }

  /** The work that these pages have and the record lacks. */
  async read(...names: PageName[]): Promise<UnfinishedWork | undefined> {
    await Promise.all(names.map((name) => this.register(name)));
    return unfinishedWork(this.record, this.pages);
  }

  /** Resolves once the engine has saved the page. */
  async write(name: PageName, entry: string): Promise<StoredIntent> {
    const isKnown = await this.register(name, entry);
    // A preview knows no id of a page that it would make. Only a first, empty one opens nothing.
    if (!isKnown && pulumi.runtime.isDryRun() && (entry || this.pages[name]))
      return { openId: "not known yet" };
    return { ...this.intent(), isLimited: entry !== (this.pages[name]?.entry ?? "") };
  }

  intent(): StoredIntent {
    const { file, operations } = this.pages;
    return unfinishedWork(this.record, this.pages)
      ? { openId: `${file?.id} ${operations?.id}` }
      : {};
  }

  /** Without an entry, the page stays as it is. */
  private async register(name: PageName, entry?: string): Promise<boolean> {
    const resource = new random.RandomId(
      pageResourceName(name),
      { byteLength: 8, keepers: pulumi.secret({ entry: entry ?? "" }) },
      {
        ignoreChanges: entry === undefined ? ["keepers"] : [],
        additionalSecretOutputs: ["keepers"],
      },
    );
    const [id, keepers] = [await valueIfKnown(resource.hex), await valueIfKnown(resource.keepers)];
    if (id) this.pages[name] = { id, entry: keepers?.entry ?? "" };
    return Boolean(id);
  }
}
