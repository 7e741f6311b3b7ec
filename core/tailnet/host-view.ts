// What a host's Tailscale says of itself.
import { isIPv4 } from "node:net";
import { scriptResult } from "../host/script";
import { loginServerOf } from "./settings";

/** Of `tailscale status --json`. */
interface Member {
  readonly PublicKey: string;
  readonly HostName: string;
  readonly AllowedIPs?: readonly string[] | null;
  readonly PrimaryRoutes?: readonly string[] | null;
}

interface Status {
  readonly BackendState: string;
  readonly HaveNodeKey?: boolean;
  readonly TailscaleIPs?: readonly string[] | null;
  readonly Self?: Member;
  readonly Peer?: Readonly<Record<string, Member>> | null;
}

export interface HostView {
  /** Whose login it has, or had. A `stale` one was k3span's for another node. */
  readonly login: "none" | "owner" | "k3span" | "stale";
  /** Tailscale's word, such as `Running` or `NeedsLogin`. */
  readonly state: string;
  readonly loginServer: string | undefined;
  readonly address: string | undefined;
  readonly nodeKey: string | undefined;
  readonly approvedRoutes: readonly string[];
  /** Its pods' range, once flannel has advertised that. */
  readonly podRoute: string | undefined;
  readonly peers: readonly { hostname: string; approvedRoutes: readonly string[] }[];
}

/** @param stdout of tailnet.sh */
export function readHostView(stdout: string): HostView {
  const json = (key: string): unknown =>
    JSON.parse(Buffer.from(scriptResult(stdout, key) ?? "", "base64").toString() || "{}");
  const status = json("status") as Status;
  const routesOf = (member?: Member): string[] => [
    ...(member?.AllowedIPs ?? []),
    ...(member?.PrimaryRoutes ?? []),
  ];
  const noted = scriptResult(stdout, "login") as HostView["login"] | undefined;
  return {
    login: noted ?? (status.HaveNodeKey || status.BackendState === "Running" ? "owner" : "none"),
    state: status.BackendState,
    loginServer: loginServerOf((json("prefs") as { ControlURL?: string }).ControlURL),
    address: status.TailscaleIPs?.find((it) => isIPv4(it)),
    nodeKey: status.Self?.PublicKey,
    approvedRoutes: routesOf(status.Self),
    podRoute: scriptResult(stdout, "route"),
    peers: Object.values(status.Peer ?? {}).map((peer) => ({
      hostname: peer.HostName,
      approvedRoutes: routesOf(peer),
    })),
  };
}
