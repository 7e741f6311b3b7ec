// One node's way into its cluster's tailnet: its login, and the route to its pods.
import ipaddr from "ipaddr.js";
import { K3spanError, maskSecrets, messageOf } from "../errors";
import type { RemoteShell } from "../host/runner";
import { type ScriptData, scriptSource } from "../host/script";
import { pollUntil } from "../kube/poll";
import type { TailnetSpec } from "../spec/tailnet-schema";
import { approveRoute, createKey, disableExpiry } from "./admin";
import { type ApiAccess, deleteDevices, type Device, listDevices } from "./devices";
import { type HostView, readHostView } from "./host-view";
import { apiAccessTo, missingKeyError } from "./settings";

export interface MembershipSettings {
  readonly tailnet: TailnetSpec;
  /** The name that it logs in under. */
  readonly hostname: string;
  /** The range of all the cluster's pods. */
  readonly podRange: string;
}

/** Seconds for an approval to reach the host. */
const approvalWait = 20;

export class Membership {
  private readonly api: ApiAccess | undefined;

  /** @param shell with the data of host.sh */
  constructor(
    private readonly shell: RemoteShell,
    private readonly settings: MembershipSettings,
  ) {
    this.api = apiAccessTo(settings.tailnet);
  }

  /**
   * Logs the host in unless it is, and gives its address.
   * @param isFounder whether it is its cluster's first node, so that any route to its pods' range is another's
   */
  async join(isFounder: boolean): Promise<string> {
    // First, so that a key which is refused leaves the host as it is.
    const devices = await this.withApi(listDevices);
    const found = await this.run("prepare", { peers: isFounder });
    try {
      const view = this.needsLogin(found, devices) ? await this.logIn(isFounder) : found;
      if (isFounder) this.refuseSharedRange(view, devices);
      const { address } = await this.run("route-pods", {
        flannel_conf: flannelConf(this.settings.podRange),
        advertise_script: scriptSource("advertise", {}),
      });
      return (
        address ?? this.fail("has no IPv4 address in the tailnet. Let the tailnet give out those.")
      );
    } catch (error) {
      // Pulumi stores nothing of a failed step, so nothing else would clean up. The first error is the one to tell.
      if (found.login !== "k3span") await this.leave().catch(() => undefined);
      throw error;
    }
  }

  /** Once k3s has been started: approves its pods' route, or fails unless the tailnet has. */
  async awaitRoute(seconds: number): Promise<void> {
    const { podRoute, nodeKey, login } = await this.awaitView(seconds, (it) => !!it.podRoute);
    if (!podRoute)
      this.fail(`flannel has not started, so no pod can. See "k3span logs ${this.shell.node}".`);

    await this.withApi(async (api) => {
      const device = (await listDevices(api)).find((it) => it.nodeKey === nodeKey);
      if (!device) throw new Error("it has no device for this host");
      await approveRoute(api, device, podRoute);
      if (login === "k3span") await disableExpiry(api, device);
      // Those of its earlier machines, which would claim the same route.
      await deleteDevices(api, this.settings.hostname, nodeKey);
    });
    const isApproved = (view: HostView): boolean => view.approvedRoutes.includes(podRoute);
    if (isApproved(await this.awaitView(approvalWait, isApproved))) return;
    const { podRange, tailnet } = this.settings;
    const rule = JSON.stringify({ routes: { [podRange]: tailnet.tags ?? ["USER OR TAG"] } });
    this.fail(
      `the tailnet has not approved the route to its pods, ${podRoute}. Add "autoApprovers": ${rule} ` +
        "to the tailnet's policy, naming whoever owns the nodes, and run the same command again. With tailnet.apiKey, k3span approves routes itself.",
    );
  }

  private needsLogin(view: HostView, devices: readonly Device[] | undefined): boolean {
    const { loginServer } = this.settings.tailnet;
    const isListed = devices?.some(({ nodeKey }) => nodeKey === view.nodeKey) ?? true;
    if (view.login !== "owner")
      return view.login !== "k3span" || view.state !== "Running" || !isListed;

    if (view.state !== "Running")
      this.fail(
        `has a Tailscale login of its own, whose state is ${view.state}. Run "tailscale up" or "tailscale logout" there.`,
      );
    if (view.loginServer !== loginServer || !isListed) {
      const server = view.loginServer ?? "tailscale.com";
      this.fail(
        `is in another tailnet than the cluster, at ${server}. Run "tailscale logout" there, or use another host.`,
      );
    }
    return false;
  }

  private async logIn(peers: boolean): Promise<HostView> {
    const { tailnet, hostname } = this.settings;
    const key =
      tailnet.authKey ?? (await this.withApi((api) => createKey(api, tailnet.tags ?? [])));
    if (!key) throw missingKeyError(this.shell.node);
    const data = { auth_key: key, login_server: tailnet.loginServer, hostname, peers };
    return this.run("log-in", data).catch((error: K3spanError) => {
      throw new K3spanError(error.code, maskSecrets(error.message, [key]));
    });
  }

  /** A policy may hide devices from the host, and the API lists them all. */
  private refuseSharedRange(view: HostView, devices: readonly Device[] = []): void {
    const { podRange, hostname } = this.settings;
    const others = [...view.peers, ...devices.filter(({ nodeKey }) => nodeKey !== view.nodeKey)];
    for (const other of others.filter((it) => it.hostname !== hostname)) {
      const route = other.approvedRoutes.find((it) => isWithin(it, podRange));
      if (!route) continue;
      this.fail(
        `the tailnet routes ${route} to its device ${other.hostname}, and that is inside this cluster's pod range ${podRange}. ` +
          "Give this cluster another k3s.config.cluster-cidr, such as 10.44.0.0/16, or delete the device if its cluster is gone.",
      );
    }
  }

  private async leave(): Promise<void> {
    await this.shell.run("tailnet", "leave");
    await this.withApi((api) => deleteDevices(api, this.settings.hostname));
  }

  /** The last view, whether or not it is the one that was waited for. */
  private async awaitView(seconds: number, isDue: (view: HostView) => boolean): Promise<HostView> {
    let view: HostView | undefined;
    await pollUntil(seconds, async () =>
      isDue((view = await this.run("look"))) ? undefined : "not yet",
    );
    return view as HostView;
  }

  private async run(action: string, data: ScriptData = {}): Promise<HostView> {
    return readHostView(
      await this.shell.run("tailnet", action, { data: { peers: false, ...data }, timeLimit: 0 }),
    );
  }

  /** Undefined without an API key. */
  private async withApi<T>(work: (api: ApiAccess) => Promise<T>): Promise<T | undefined> {
    try {
      return this.api && (await work(this.api));
    } catch (error) {
      return this.fail(
        `the tailnet's API failed: ${messageOf(error)}. Check tailnet.loginServer and the API key.`,
      );
    }
  }

  private fail(message: string): never {
    throw new K3spanError("update-failed", `node ${this.shell.node}: ${message}`);
  }
}

/** A wider route, such as an exit node's, loses to each node's own. */
export function isWithin(route: string, range: string): boolean {
  const [[address, length], [network, prefix]] = [ipaddr.parseCIDR(route), ipaddr.parseCIDR(range)];
  return address.kind() === network.kind() && length >= prefix && address.match(network, prefix);
}

/** flannel only hands out the node's range, and Tailscale carries the traffic. */
function flannelConf(podRange: string): string {
  const command = "/bin/sh /var/lib/k3span/tailnet/advertise.sh $SUBNET";
  return JSON.stringify({
    Network: podRange,
    EnableIPv4: true,
    Backend: { Type: "extension", PostStartupCommand: command },
  });
}
