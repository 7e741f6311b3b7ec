// An object with an immutable change is deleted before the engine sees it: the provider's own delete
// would take its pods along, and no hook comes before that. So the program must learn by other means
// whether --target or --exclude keeps the engine from making the object anew.
import { randomUUID } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { resourceHook } from "../hooks";
import { valueIfKnown } from "../known-values";

export class Recreations {
  private readonly made = new Set<string>();
  private hook: pulumi.ResourceHook | undefined;

  constructor(
    private readonly name: string,
    private readonly parent: pulumi.Resource,
  ) {}

  /** For a resource of which `wasMade` is to tell. */
  get hooks(): pulumi.ResourceHookBinding {
    this.hook ??= resourceHook(`${this.name}-recreations`, ({ name }) => void this.made.add(name));
    return { beforeCreate: [this.hook] };
  }

  /** Whether the engine has made the resource in this update. Holds once its registration is through. */
  wasMade(resourceName: string): boolean {
    return this.made.has(resourceName);
  }

  /**
   * Whether objects may be deleted now. A marker among them is replaced first, which shows that the
   * update reaches them. Every update calls this once, or the engine would delete the marker.
   */
  async begin(areWanted: boolean): Promise<boolean> {
    const name = `${this.name}-recreations`;
    const marker = new random.RandomId(
      name,
      { byteLength: 4, keepers: { update: areWanted ? randomUUID() : "" } },
      {
        parent: this.parent,
        ...(areWanted ? { hooks: this.hooks } : { ignoreChanges: ["keepers"] }),
      },
    );
    if (areWanted) await valueIfKnown(marker.urn);
    return this.wasMade(name);
  }
}
