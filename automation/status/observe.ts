// What a node's host says of itself.
import { X509Certificate } from "node:crypto";
import { K3spanError } from "../../core/errors";
import { scriptResult } from "../../core/host/script";
import type { KubeNode } from "../../core/host/query";
import type { NodeShell } from "../engine/node-shell";

export interface Observation {
  /** Why the host could not be asked. Nothing else is known then. */
  readonly unreachable?: string | undefined;
  /** Its cloud no longer has the machine. */
  readonly vanished?: boolean | undefined;
  /** Its cloud says that the machine is not running. */
  readonly off?: boolean | undefined;
  /** As systemd says it; undefined when the host has no k3s of this node's. */
  readonly service?: string | undefined;
  readonly version?: string | undefined;
  readonly needsReboot?: boolean | undefined;
  readonly configEdited?: boolean | undefined;
  readonly certificatesExpire?: Date | undefined;
  /** From a server with etcd. */
  readonly etcdHealthy?: boolean | undefined;
  /** Whether it is the server that has the API's virtual address. */
  readonly holdsVip?: boolean | undefined;
  /** From a server whose API answers. */
  readonly kubeNodes?: readonly KubeNode[] | undefined;
}

export async function observe(shell: NodeShell, { foreign = false } = {}): Promise<Observation> {
  try {
    return readObservation(await shell.run("status", "look", { data: { foreign }, timeLimit: 60 }));
  } catch (error) {
    if (error instanceof K3spanError) return { unreachable: error.message };
    throw error;
  }
}

function readObservation(stdout: string): Observation {
  const result = (key: string): string | undefined => scriptResult(stdout, key);
  const decoded = (key: string): string => Buffer.from(result(key) ?? "", "base64").toString();
  const certificates = decoded("certificates").match(/-+BEGIN CERT[^]*?END CERTIFICATE-+/g) ?? [];
  const expiries = certificates.map((pem) => Date.parse(new X509Certificate(pem).validTo));
  const [etcd, nodes] = [result("etcd"), decoded("nodes")];
  return {
    service: result("service"),
    version: result("version"),
    needsReboot: result("needs_reboot") !== undefined,
    configEdited: result("edited") !== undefined,
    certificatesExpire: expiries.length > 0 ? new Date(Math.min(...expiries)) : undefined,
    etcdHealthy: etcd === undefined ? undefined : etcd === "ok",
    holdsVip: result("holds_vip") !== undefined,
    kubeNodes: nodes ? (JSON.parse(nodes) as { items: KubeNode[] }).items : undefined,
  };
}
