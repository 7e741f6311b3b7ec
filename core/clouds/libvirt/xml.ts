// The XML that libvirt is given.
import { sortedEntries } from "../../objects";
import { fixedMac } from "./addresses";
import type { FullSettings } from "./settings";

export const tagsNamespace = "urn:k3span:tags";

/** Whether XML can carry the text at all; it has no way to write most control characters. */
export function fitsXml(text: string): boolean {
  return /^[\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u.test(text);
}

/** White space is included, because a parser would turn it into plain spaces. */
function escaped(text: string): string {
  return text.replace(/[&<>"'\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function tagsXml(tags: Readonly<Record<string, string>>): string {
  const elements = sortedEntries(tags).map(
    ([key, value]) => `<tag key="${escaped(key)}" value="${escaped(value)}"/>`,
  );
  return `<tags>${elements.join("")}</tags>`;
}

export interface DomainArgs {
  readonly domain: string;
  /** The libvirt network's name, or undefined on `settings.bridge`. */
  readonly network: string | undefined;
  readonly settings: FullSettings;
}

/** A domain without its disks, whose paths only the hypervisor knows. `qemu` is emulation. */
export function domainXml(type: "kvm" | "qemu", { domain, network, settings }: DomainArgs): string {
  const [kind, source] = network ? ["network", network] : ["bridge", settings.bridge ?? ""];
  return `<domain type="${type}">
<name>${escaped(domain)}</name>
<memory unit="MiB">${settings.memory}</memory>
<vcpu>${settings.vcpus}</vcpu>
<os><type arch="x86_64" machine="q35">hvm</type></os>
<features><acpi/><apic/></features>
<cpu mode="${type === "kvm" ? "host-passthrough" : "maximum"}"/>
<devices>
<interface type="${kind}">
<source ${kind}="${escaped(source)}"/>${settings.address ? `<mac address="${fixedMac(domain)}"/>` : ""}
<model type="virtio"/>
</interface>
<console type="pty"><target type="serial"/></console>
<video><model type="vga"/></video>
<channel type="unix"><target type="virtio" name="org.qemu.guest_agent.0"/></channel>
<rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
</devices>
</domain>`;
}
