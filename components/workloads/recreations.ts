// An object with an immutable change is deleted before the engine sees it: the provider's own delete
// would take its pods along, and no hook comes before that. So the program must learn by other means
// whether --target or --exclude keeps the engine from making the object anew.
import { randomUUID } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { resourceHook } from "../hooks";
import { valueIfKnown } from "../known-values";

interface MarkerOptions {
  /** Has the engine make the marker anew, for objects that are to be recreated. */
  readonly replaces: boolean;
  /** Finds out whether it is made even so. */
  readonly waits: boolean;
}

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
   * Registers a marker among the objects, and tells whether the engine has made it. That shows that
   * the update reaches them and, unless it was replaced, that the state had none of them. Every
   * update calls this once, or the engine would delete the marker.
   */
  async begin({ replaces, waits }: MarkerOptions): Promise<boolean> {
    const name = `${this.name}-recreations`;
    const isWatched = replaces || waits;
    const marker = new random.RandomId(
      name,
      { byteLength: 4, keepers: { update: replaces ? randomUUID() : "" } },
      {
        parent: this.parent,
        ...(isWatched && { hooks: this.hooks }),
        ...(!replaces && { ignoreChanges: ["keepers"] }),
      },
    );
    if (isWatched) await valueIfKnown(marker.urn);
    return this.wasMade(name);
  }
}
