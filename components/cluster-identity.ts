import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { lastOperation } from "../core/state/operation";
import { encryptionIn, encryptsSecrets } from "../core/lifecycle/encryption";
import { isBefore, isRelease } from "../core/k3s/versions";
import { nextVersion, resolveRequest } from "../core/lifecycle/release";
import { digest, withoutUndefined } from "../core/objects";
import type { ClusterMemory } from "../core/state/cluster-state";
import { defaults, type Timeouts } from "../core/spec/plan";
import type { K3sConfig, Reach } from "../core/spec/schema";
import { resourceTypes } from "../core/state/names";
import { parse } from "../core/spec/parse";
import { countOrPercentage } from "../core/values/schemas";
import { internal, type WithInternal } from "./internal";
import { valueIfKnown } from "./known-values";
import { ClusterLifecycle, type ClusterUpdate } from "./nodes/cluster-lifecycle";
import { forUser, throwForUser } from "./user-error";

export interface ClusterIdentityArgs {
  /** The cluster's name in its kubeconfig. @default the resource's name */
  readonly clusterName?: string | undefined;
  /** A release tag, or a channel that is resolved once. @default "stable" */
  readonly version?: string | undefined;
  /** The servers' token. @default generated */
  readonly token?: pulumi.Input<string> | undefined;
  /** `private` when all nodes share one network. @default "public" */
  readonly reach?: Reach | undefined;
  /** k3s's config.yaml keys, for every node that takes them. */
  readonly config?: K3sConfig | undefined;
  /** Limits on waiting, in seconds. */
  readonly timeouts?: Partial<Timeouts> | undefined;
  /** How many workers may be out of service at once: a number, or a percentage such as "25%". @default 1 */
  readonly maxUnavailable?: number | string | undefined;
}

/** What all nodes of one cluster have in common. It exists before any host is touched. */
export class ClusterIdentity extends pulumi.ComponentResource {
  /** Tells this cluster's hosts and Nodes from those of any other. */
  readonly clusterId: pulumi.Output<string>;
  /** The k3s release that every node runs. */
  readonly release: pulumi.Output<string>;
  readonly token: pulumi.Output<string>;
  /** Joins workers only, so that a lost worker cannot become a server. */
  readonly agentToken: pulumi.Output<string>;
  /** Held by no node. The generated SSH key and the nodes' passwords derive from it. */
  readonly secret: pulumi.Output<string>;
  /** Whether its own servers encrypt Secrets where their config does not say. */
  readonly encryptsSecrets: pulumi.Output<boolean>;
  /** Deleted only when the whole cluster is. */
  readonly lifetime: pulumi.Resource;
  readonly clusterName: string;
  readonly reach: Reach;
  readonly config: K3sConfig;
  readonly timeouts: Timeouts;
  readonly [internal]: {
    readonly lifecycle: ClusterLifecycle;
    readonly version: pulumi.Output<ClusterMemory["version"]>;
  };

  constructor(
    name: string,
    args: ClusterIdentityArgs = {},
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super(resourceTypes.identity, name, {}, opts);
    this.clusterName = args.clusterName ?? name;
    this.reach = args.reach ?? defaults.reach;
    this.config = args.config ?? {};
    this.timeouts = { ...defaults.timeouts, ...withoutUndefined(args.timeouts ?? {}) };

    const update = (args as WithInternal<ClusterIdentityArgs, ClusterUpdate>)[internal] ?? {};
    const { memory, operation } = update;
    // The keepers stay as they were at the founding, so a new default changes no running cluster.
    const keepers = { secretsEncryption: String(encryptionIn(this.config) ?? true) };
    const id = new random.RandomId(
      `${name}-id`,
      { byteLength: 8, keepers },
      { parent: this, ignoreChanges: ["keepers"] },
    );
    this.lifetime = id;
    // An adopted cluster had its id before it had a stack.
    this.clusterId = id.hex.apply((generated) => memory?.clusterId ?? generated);
    const backup = operation?.kind === "restore" ? operation.backup : undefined;
    this.encryptsSecrets = pulumi.output(
      backup?.encrypted ??
        (memory && encryptsSecrets(memory)) ??
        id.keepers.apply((atFounding) => atFounding?.secretsEncryption === "true"),
    );

    const generate = (purpose: string): pulumi.Output<string> =>
      new random.RandomPassword(
        `${name}-${purpose}`,
        { length: 48, special: false },
        { parent: this },
      ).result
        // k3s reads a leading K10 as the start of another token format.
        .apply((password) => password.replace(/^K10/, "k10"));
    const [token, agentToken] = [generate("token"), generate("agent-token")];
    this.secret = generate("secret");
    // Derived, so that a rotation that is run again after a failure arrives at the same tokens.
    // The former ones keep a rotation after a restore from arriving at a token that was retired.
    const former = (memory?.formerTokens ?? []).join("");
    // They always depend on the generated ones: a changed dependency rewrites the state for each node.
    const current = (last: pulumi.Input<string>, rotates: boolean): pulumi.Output<string> =>
      pulumi
        .all([last, this.secret, token, agentToken])
        .apply(([value, secret]) =>
          rotates ? digest(secret + value + former).slice(0, 48) : value,
        );
    const rotates = lastOperation(update, "rotate-token") !== undefined;
    this.token = backup
      ? current(backup.token, false)
      : current(args.token ?? memory?.token ?? token, rotates);
    // An adopted cluster's workers may hold the servers' token, until a rotation parts the two.
    const isShared = rotates && memory && memory.agentToken === memory.token;
    this.agentToken = current(isShared ? agentToken : (memory?.agentToken ?? agentToken), rotates);

    const requested = args.version ?? defaults.version;
    const version = this.pinRelease(name, requested, memory).apply((resolved) =>
      nextVersion(memory?.version, { requested, resolved }, lastOperation(update, "upgrade")),
    );
    this.release = version.release;
    const { maxUnavailable = defaults.maxUnavailable } = args;
    const lifecycle = new ClusterLifecycle(name, {
      release: this.release,
      timeouts: this.timeouts,
      maxUnavailable: forUser(() => parse(countOrPercentage, maxUnavailable, "maxUnavailable")),
      update,
    });
    this[internal] = { lifecycle, version };
    this.registerOutputs();
  }

  /** What `requested` came to when it was first asked for. */
  private pinRelease(
    name: string,
    requested: string,
    memory: ClusterMemory | undefined,
  ): pulumi.Output<string> {
    const last = memory?.version;
    const known = last?.requested === requested ? last.release : undefined;
    // A first preview contacts nothing, and shows the channel in place of its release.
    const shown = !last && pulumi.runtime.isDryRun() ? requested : undefined;
    const release = known ?? shown ?? this.resolve(requested, memory).catch(throwForUser);
    if (isRelease(requested)) return pulumi.output(release);
    // Held in a resource, so that the pin also survives a first update that fails halfway.
    const pin = new pulumi.Stash(
      `${name}-channel-${requested}`,
      { input: release },
      { parent: this, ignoreChanges: ["input"] },
    );
    // By a promise, so that no node depends on it in the state. Under --target, the engine can save a
    // dependency that has left the program after its dependents, and then refuses that state.
    const pinned = valueIfKnown(pin.output as pulumi.Output<string>);
    return pulumi.output(pinned.then((value) => value ?? release));
  }

  private async resolve(requested: string, memory: ClusterMemory | undefined): Promise<string> {
    const release = await resolveRequest(requested, memory);
    const running = memory?.version.release;
    if (running && isBefore(release, running)) {
      const warning = `k3s.version: "${requested}" leads to ${release}, so the cluster stays on ${running}.`;
      await pulumi.log.warn(warning, this);
    }
    return release;
  }
}
