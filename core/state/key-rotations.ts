// `rotate-ssh-key` edits no stack file, so the record says which key stands in for the spec's.
import { z } from "zod";
import { shortDigest, withoutUndefined } from "../objects";
import { isCloudNode, plannedNodes, type PlannedSsh, sshEndpoint } from "../spec/plan";
import type { NodeSpec, Spec } from "../spec/schema";

export const keyRotationSchema = z.object({
  key: z.string(),
  passphrase: z.string().optional(),
  /** The `credentialId`s of the logins that it takes the place of. */
  replaces: z.array(z.string()),
  /** Their public keys, which no host is to let in any more. */
  retired: z.array(z.string()),
  /** The nodes that let it in. A new machine on a cloud is given it too. */
  nodes: z.array(z.string()),
  /** Those of them that are jump hosts, as `jumpId`s. */
  jumpHosts: z.array(z.string()),
});

export type KeyRotation = z.infer<typeof keyRotationSchema>;

/** Empty for a password, and for the key that a cluster generates. */
export function credentialId({ key, agentKey }: PlannedSsh): string {
  return key ? shortDigest(key) : (agentKey ?? "");
}

export function jumpId(user: string | undefined, host: string, port: number | undefined): string {
  return `${user}@${sshEndpoint(host, port)}`;
}

export function withRotatedKey(spec: Spec, rotation: KeyRotation): Spec {
  const newKey = { key: rotation.key, passphrase: rotation.passphrase, agentKey: undefined };
  const hasIt = new Set(rotation.nodes);

  const entries = plannedNodes(spec).map((plan): [string, NodeSpec] => {
    const { name, ssh } = plan;
    const node = spec.nodes?.[name] as NodeSpec;
    // A machine of a key pair of the user's is made with that, whatever k3span gives.
    const isGivenIt = isCloudNode(plan) ? !plan.settings.keyName : hasIt.has(name);
    const rotates = isGivenIt && rotation.replaces.includes(credentialId(ssh));

    const { agentSocket, knownHosts, ...jump } = ssh.jump ?? { host: "" };
    const isOwnHost = rotation.jumpHosts.includes(
      jumpId(jump.user ?? ssh.user, jump.host, jump.port),
    );
    const borrowsKey = !(jump.key ?? jump.agentKey ?? jump.password);
    // A jump host that is no node still lets in only the key that it borrowed from this one.
    const { key, passphrase, agentKey } = ssh;
    const jumpKey = isOwnHost ? newKey : rotates && borrowsKey && { key, passphrase, agentKey };
    if (!rotates && !isOwnHost) return [name, node];

    const changes = {
      ...(rotates && newKey),
      ...(ssh.jump && jumpKey && { jump: withoutUndefined({ ...jump, ...jumpKey }) }),
    };
    return [name, { ...node, ssh: withoutUndefined({ ...node.ssh, ...changes }) }];
  });
  return { ...spec, nodes: Object.fromEntries(entries) };
}
