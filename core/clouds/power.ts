// Machines that are off. A refused resize leaves one so, and no later update would start it.

/** By type: what its outputs say then. */
const offStates: Readonly<Record<string, readonly [key: string, value: string]>> = {
  "aws:ec2/instance:Instance": ["instanceState", "stopped"],
  "hcloud:index/server:Server": ["status", "off"],
  "openstack:compute/instance:Instance": ["powerState", "shutoff"],
};

export function isMachineType(type: string): boolean {
  return type in offStates;
}

export function isOff(type: string, outputs: Readonly<Record<string, unknown>> = {}): boolean {
  const [key = "", value] = offStates[type] ?? [];
  return value !== undefined && outputs[key] === value;
}

/** Hetzner's provider has no way to do this. The variables are those that it reads. */
export async function startHetznerServer(id: string, env: NodeJS.ProcessEnv): Promise<void> {
  const endpoint = env.HCLOUD_ENDPOINT || "https://api.hetzner.cloud/v1";
  const response = await fetch(`${endpoint}/servers/${id}/actions/poweron`, {
    method: "POST",
    headers: { authorization: `Bearer ${env.HCLOUD_TOKEN}` },
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok)
    throw new Error(`Hetzner answered ${response.status}: ${await response.text()}`);
}
