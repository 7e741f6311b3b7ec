// The lines of `k3span check`, from what the nodes' probes and the API have said.
import type { Condition } from "../host/query";
import { cutOffNodes, type Link } from "./links";
import { type Outcome, type Peer, tailnetAdvice } from "./probes";

/** One line of the report. */
export interface Check {
  readonly kind: "pods" | "api" | "dns" | "api-service" | "node";
  /** Two networks, a name, an APIService or a node. */
  readonly subject: string;
  readonly state: "passed" | "failed" | "not-checked";
  readonly message: string;
  /** The nodes that a failure points to. */
  readonly nodes: string[];
}

export interface TriedLink extends Link {
  /** The two networks, in words. */
  readonly between: string;
  readonly peer: Peer;
  readonly small: Outcome;
  readonly full: Outcome;
}

export interface ApiService {
  readonly metadata: { readonly name: string };
  readonly spec: { readonly service?: object | null };
  readonly status?: { readonly conditions?: readonly Condition[] };
}

const carriesSmall = ({ small }: TriedLink): boolean => small.answered || small.refused;
const carriesFull = ({ full }: TriedLink): boolean => full.answered || full.refused;

export function linkHolds(link: TriedLink): boolean {
  return carriesSmall(link) && carriesFull(link);
}

export function podChecks(links: readonly TriedLink[]): Check[] {
  const broken = links.filter((link) => !linkHolds(link));
  const suspects = cutOffNodes(links.filter(linkHolds), broken);

  return [...new Set(links.map(({ between }) => between))].map((subject) => {
    const tried = links.filter(({ between }) => between === subject);
    const failed = tried.filter((link) => broken.includes(link));
    if (failed.length === 0) {
      const message = `${counted(tried.length, "link")} carried small and full-sized packets`;
      return { kind: "pods", subject, state: "passed", message, nodes: [] };
    }
    const ends = [...new Set(failed.flatMap(({ from, to }) => [from, to]))];
    const blamed = ends.filter((node) => suspects.includes(node));
    const where =
      blamed.length > 0
        ? `between ${listed(blamed)} and other nodes`
        : listed(failed.map(({ from, to }) => `from ${from} to ${to}`));
    const port = failed[0]?.peer.tunnelPort;
    const advice = port
      ? `Open UDP port ${port} there, in the host's firewall and in any on the way`
      : tailnetAdvice;
    const message = failed.every(carriesSmall)
      ? `full-sized packets are lost ${where}. The path's MTU is lower than the interfaces': lower theirs, or let fragments and ICMP pass`
      : `no traffic passes ${where}. ${advice}`;
    return {
      kind: "pods",
      subject,
      state: "failed",
      message,
      nodes: blamed.length > 0 ? blamed : ends,
    };
  });
}

/** A check that every node makes for itself. */
export function checkFromNodes(
  kind: "api" | "dns",
  subject: string,
  outcomes: ReadonlyMap<string, boolean>,
  advice: string,
): Check {
  const nodes = [...outcomes.keys()].filter((node) => !outcomes.get(node));
  if (outcomes.size === 0) return notChecked(kind, subject, "no node could ask");
  return nodes.length === 0
    ? {
        kind,
        subject,
        state: "passed",
        message: `answers the pods of ${counted(outcomes.size, "node")}`,
        nodes,
      }
    : {
        kind,
        subject,
        state: "failed",
        message: `does not answer the pods of ${listed(nodes)}. ${advice}`,
        nodes,
      };
}

/** The API server's own groups are always there, and get one line together. */
export function apiServiceChecks(services: readonly ApiService[]): Check[] {
  const availability = ({ status }: ApiService): Condition | undefined =>
    status?.conditions?.find(({ type }) => type === "Available");
  const isAvailable = (service: ApiService): boolean => availability(service)?.status === "True";
  const builtIn = services.filter((service) => !service.spec.service && isAvailable(service));
  const line = (subject: string, failure?: string): Check => ({
    kind: "api-service",
    subject,
    state: failure ? "failed" : "passed",
    message: failure ?? "available",
    nodes: [],
  });
  return [
    line(`${builtIn.length} of the API server's own`),
    ...services
      .filter((service) => !builtIn.includes(service))
      .map((service) =>
        line(
          service.metadata.name,
          isAvailable(service)
            ? undefined
            : `not available, so no Namespace can be deleted: ${availability(service)?.message ?? "it has not reported"}`,
        ),
      ),
  ];
}

export function notChecked(kind: Check["kind"], subject: string, message: string): Check {
  return { kind, subject, state: "not-checked", message, nodes: [] };
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function listed(items: readonly string[]): string {
  const more = items.length > 10 ? ` and ${items.length - 10} more` : "";
  return items.slice(0, 10).join(", ") + more;
}
