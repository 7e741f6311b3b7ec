// `reach: tailnet`: a node's place in the tailnet, which it takes before its host is claimed.
import { readFileSync } from "node:fs";
import { local, type types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../../core/errors";
import { ThrottledShell } from "../../core/host/throttle";
import { deferred } from "../../core/promises";
import type { Login } from "../../core/ssh/connect";
import type { NodeMemory } from "../../core/state/cluster-state";
import { Membership } from "../../core/tailnet/membership";
import { apiAccessTo, deviceName } from "../../core/tailnet/settings";
import { valueIfKnown } from "../known-values";
import { throwForUser } from "../user-error";
import type { CommandChange } from "./command-hooks";
import { roomAtJumpHost } from "./node-command";
import type { NodeLifecycle } from "./node-lifecycle";
import type { TailnetArgs } from "./tailnet-args";

type Connection = types.input.remote.ConnectionArgs;

export interface TailnetMemberArgs extends TailnetArgs {
  readonly lifecycle: NodeLifecycle;
  readonly clusterId: pulumi.Output<string>;
  /** At the machine's own address, with its pinned key. */
  readonly direct: Connection;
  /** Changes when the node gets another machine. */
  readonly home: pulumi.Input<string> | undefined;
  readonly after: readonly pulumi.Resource[];
}

export type Place = Pick<NodeMemory, "publicAddress" | "viaTailnet">;

/** Seconds for two devices to learn of each other, and find a path. */
const pathWait = 30;

export class TailnetMember {
  /** Its hook logs the host in, and its deletion deletes the device. */
  readonly command: local.Command;
  /** The address is empty in a preview of a node that no record has. */
  readonly place: Promise<Place>;
  /** For the node's other Commands. A destroy has only what they store, so that must hold after a move. */
  readonly connection: pulumi.Input<Connection>;
  /** The node's host Command, whose deletion takes it out of the tailnet. */
  readonly host = deferred<pulumi.Resource>();
  private readonly hostname: pulumi.Output<string>;
  private joining: Promise<string> | undefined;
  private isPlanned = false;

  constructor(
    name: string,
    private readonly args: TailnetMemberArgs,
    private readonly parent: pulumi.Resource,
  ) {
    const { lifecycle, clusterId, settings, home, direct, gateway } = args;
    const api = apiAccessTo(settings);
    this.hostname = clusterId.apply((id) => deviceName(lifecycle.name, id));
    const retirement = this.hostname.apply(
      (hostname) => `${devicesCode()}\nretireDevice(...${JSON.stringify([api, hostname])});\n`,
    );
    // It exists without an API key too, or dropping that key would delete a running node's device.
    this.command = new local.Command(
      `${name}/tailnet`,
      {
        ...(api && { interpreter: ["node"], delete: "-", stdin: pulumi.secret(retirement) }),
        environment: { home: home ?? "", repaired: lifecycle.marks.repaired ?? "" },
        addPreviousOutputInEnv: false,
      },
      {
        parent,
        dependsOn: this.admitted(),
        hooks: lifecycle.hooks.before(`${name}/tailnet`, (change) => this.beforeCommand(change)),
        deleteBeforeReplace: true,
      },
    );
    this.place = this.settle().catch(throwForUser);
    this.connection = gateway
      ? pulumi
          .output(this.place)
          .apply((place) =>
            place.viaTailnet ? through(gateway.args.direct, place.publicAddress, direct) : direct,
          )
      : direct;
  }

  /** What must still be in the tailnet when this node's host is uninstalled. */
  async outlivedBy(): Promise<pulumi.Resource[]> {
    const { gateway } = this.args;
    return gateway && (await this.place).viaTailnet ? [await gateway.host.promise] : [];
  }

  /** Gives its address. It joins at most once in an update. */
  join(): Promise<string> {
    return (this.joining ??= this.membership().then((it) => it.join(this.args.isFounder)));
  }

  async awaitRoute(seconds: number): Promise<void> {
    await (await this.membership()).awaitRoute(seconds);
  }

  private async admitted(): Promise<pulumi.Resource[]> {
    const { lifecycle, after, direct } = this.args;
    await lifecycle.mayBegin;
    await Promise.all(after.map(({ urn }) => valueIfKnown(urn)));
    const login = (await valueIfKnown(direct)) as Login | undefined;
    await roomAtJumpHost(login?.proxy, () => this.command);
    return [...after];
  }

  private async beforeCommand({ before, after }: CommandChange): Promise<void> {
    const isFreshHost = !before || before.home !== after?.home;
    if (!isFreshHost && before.repaired === after?.repaired) return;
    this.isPlanned = true;
    await this.args.lifecycle.beforeTailnet(await this.login(), isFreshHost);
  }

  private async settle(): Promise<Place> {
    const { remembered, isAsRemembered, gateway, lifecycle } = this.args;
    const exists = (await valueIfKnown(this.command.stdout)) !== undefined;
    const last = {
      publicAddress: remembered?.publicAddress ?? "",
      viaTailnet: remembered?.viaTailnet,
    };
    if (!exists || pulumi.runtime.isDryRun()) return last;
    if (remembered && !this.isPlanned && (await valueIfKnown(isAsRemembered))) return last;

    // Unless the hook has run, an earlier update logged it in, and failed before it wrote the record.
    if (!this.joining && (await lifecycle.sleepsThrough(await this.login()))) return last;
    const address = await this.join();
    const isReached = gateway && (await this.isReachedThrough(gateway, address));
    return { publicAddress: address, viaTailnet: isReached || undefined };
  }

  private async isReachedThrough(gateway: TailnetMember, address: string): Promise<boolean> {
    const { lifecycle, direct } = this.args;
    await gateway.place;
    const login = (await valueIfKnown(through(gateway.args.direct, address, direct))) as
      Login | undefined;
    if (!login) return false;
    // A Command takes one jump host, and no second.
    const obstacle = login.proxy?.proxy
      ? "that server is behind a jump host itself"
      : await new ThrottledShell({}, lifecycle.name, login).awaitLogin(pathWait).catch(messageOf);
    if (!obstacle) return true;
    await pulumi.log.warn(
      `node ${lifecycle.name}: updates will reach it only at its host, as SSH through ${gateway.args.lifecycle.name} to ${address} fails: ` +
        `${obstacle.replace(`node ${lifecycle.name}: `, "")}\n"k3span repair ${lifecycle.name}" tries that way again.`,
      this.parent,
    );
    return false;
  }

  /** By any way that leads to its host. Undefined in a preview that does not know the machine. */
  private async login(): Promise<Login | undefined> {
    const direct = (await valueIfKnown(this.args.direct)) as Login | undefined;
    const known = await this.args.knownLogin;
    if (!direct || !known) return direct;
    // The record's pin is not that of a host which has been wiped.
    return { ...known, hostKey: direct.hostKey };
  }

  private async membership(): Promise<Membership> {
    const { settings: tailnet, podRange, lifecycle } = this.args;
    const hostname = (await valueIfKnown(this.hostname)) as string;
    const shell = await lifecycle.shellBy((await this.login()) as Login);
    return new Membership(shell, { tailnet, podRange, hostname });
  }
}

/** Through a jump host, a second try only hides why the first one failed. */
function through(server: Connection, address: string, own: Connection): Connection {
  return { ...own, host: address, proxy: server, dialErrorLimit: 0 };
}

function devicesCode(): string {
  return readFileSync(require.resolve("../../core/tailnet/devices"), "utf8");
}
