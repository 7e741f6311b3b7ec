import type { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { libvirt } from "../../../core/clouds/libvirt";
import { withoutPrefix } from "../../../core/clouds/libvirt/addresses";
import { imageUser } from "../../../core/clouds/libvirt/images";
import { seedFiles } from "../../../core/clouds/libvirt/seed";
import { ownsNetwork, type Settings, withDefaults } from "../../../core/clouds/libvirt/settings";
import { domainXml, tagsNamespace, tagsXml } from "../../../core/clouds/libvirt/xml";
import { scriptResult } from "../../../core/host/script";
import type { CloudMachine, MachineRequest } from "../site";
import { virshCommand, type VirshCommandArgs } from "./virsh-command";

/** Something on the hypervisor, with the resource that makes it unless it is the user's. */
export interface Named {
  readonly name: pulumi.Input<string>;
  readonly resource?: pulumi.Resource;
}

export interface Surroundings {
  readonly domain: pulumi.Input<string>;
  /** How the names of the cluster's own base images start. */
  readonly images: pulumi.Input<string>;
  readonly pool: Named;
  readonly base: Named;
  /** None on a bridge. */
  readonly network: Named | undefined;
}

/** One machine, as three resources that differ in when they change. */
export function virtualMachine(
  request: MachineRequest<Settings>,
  surroundings: Surroundings,
): CloudMachine {
  const { baseVolume, image, bootTimeout } = withDefaults(request.settings);
  const domain = createDomain(request, surroundings, claimName(request, surroundings));
  const result = (key: string): pulumi.Output<string> =>
    domain.stdout.apply((stdout) => scriptResult(stdout, key) ?? "");
  const id = result("id");
  return {
    id,
    user: imageUser(baseVolume ?? image),
    fallbackUser: "ubuntu",
    usesExistingKey: false,
    privateAddress: result("address"),
    publicAddress: pulumi.output(undefined),
    ready: [applySettings(request, surroundings, id)],
    bootTimeout,
  };
}

/** What every script of a machine needs to find it. */
function whereabouts(
  { name, settings }: MachineRequest<Settings>,
  { domain, pool, network }: Surroundings,
): VirshCommandArgs["data"] {
  return {
    subject: `node ${name}`,
    uri: withDefaults(settings).uri,
    domain,
    pool: pool.name,
    network: network?.name,
    own_network: ownsNetwork(settings),
  };
}

/** Only deletes. It is in state before anything is made, so a killed run leaks no machine. */
function claimName(request: MachineRequest<Settings>, surroundings: Surroundings): local.Command {
  const { resourceName, parent, settings } = request;
  const { images, pool, base, network } = surroundings;
  return virshCommand(
    `${resourceName}/claim`,
    {
      script: "claim",
      actions: { delete: "delete" },
      data: { ...whereabouts(request, surroundings), images },
      triggers: [JSON.stringify([libvirt.site(settings), libvirt.placement(settings)])],
    },
    {
      parent,
      dependsOn: [pool, base, network].flatMap((it) => it?.resource ?? []),
      // A successor takes the same name.
      deleteBeforeReplace: true,
    },
  );
}

/** Runs once and is never updated, so the machine's id and address are known in every preview. */
function createDomain(
  request: MachineRequest<Settings>,
  surroundings: Surroundings,
  claim: local.Command,
): local.Command {
  const settings = withDefaults(request.settings);
  const given = pulumi.output({
    domain: surroundings.domain,
    network: surroundings.network?.name,
    publicKey: request.publicKey.line,
  });
  const seed = given.apply((it) => seedFiles({ ...it, hostname: request.name, settings }));
  return virshCommand(
    `${request.resourceName}/domain`,
    {
      script: "machine",
      actions: { create: "create" },
      data: {
        ...whereabouts(request, surroundings),
        base: surroundings.base.name,
        disk_gib: settings.diskSize,
        address: settings.address && withoutPrefix(settings.address),
        boot_timeout: settings.bootTimeout,
        kvm_xml: given.apply((it) => domainXml("kvm", { ...it, settings })),
        emulated_xml: given.apply((it) => domainXml("qemu", { ...it, settings })),
        meta_data: seed.metaData,
        user_data: seed.userData,
        vendor_data: seed.vendorData,
        network_config: seed.networkConfig,
      },
      triggers: [claim.id],
    },
    { parent: request.parent, ignoreChanges: ["create", "stdin"] },
  );
}

/** Holds what may change in place: the size and the tags. */
function applySettings(
  request: MachineRequest<Settings>,
  surroundings: Surroundings,
  id: pulumi.Output<string>,
): local.Command {
  const settings = withDefaults(request.settings);
  return virshCommand(
    `${request.resourceName}/settings`,
    {
      script: "settings",
      actions: { create: "apply" },
      data: {
        ...whereabouts(request, surroundings),
        memory_mib: settings.memory,
        vcpus: settings.vcpus,
        disk_gib: settings.diskSize,
        boot_timeout: settings.bootTimeout,
        tags_namespace: tagsNamespace,
        tags_xml: tagsXml(request.tags),
      },
      triggers: [id],
    },
    { parent: request.parent },
  );
}
