// Neutron's networks, routers, ports and floating addresses.
import { z } from "zod";
import { nextAddress } from "../core/addresses.mjs";
import { block, flag, refuseIf, text, texts, theOnly } from "../core/inputs.mjs";
import { LABELLING, labelling } from "./common.mjs";
import { SecGroup } from "./security.mjs";

const up = z.literal(true);

export const Network = {
  token: "openstack:networking/network:Network",
  optional: { ...labelling, adminStateUp: up, external: flag },
  updatable: LABELLING,
  autoName: "name",
  outputs: ({ id, external = false }, account) => ({
    external,
    subnets: account.all(Subnet, { networkId: id }).map((subnet) => subnet.id),
  }),
};

export const Subnet = {
  token: "openstack:networking/subnet:Subnet",
  required: { networkId: text, cidr: z.cidrv4() },
  optional: { ...labelling, ipVersion: z.literal(4), dnsNameservers: texts, enableDhcp: up },
  updatable: [...LABELLING, "dnsNameservers"],
  autoName: "name",
  partOf: ({ networkId }) => [[Network, networkId]],
  create: () => ({ ipVersion: 4 }),
};

export const Router = {
  token: "openstack:networking/router:Router",
  optional: { ...labelling, adminStateUp: up, externalNetworkId: text },
  updatable: [...LABELLING, "externalNetworkId"],
  autoName: "name",
  needs: ({ externalNetworkId }) => [[Network, externalNetworkId]],
  verify({ externalNetworkId: id }, account) {
    refuseIf(id && !account.get(Network, id).external, `Network ${id} is not an external network`);
  },
};

export const RouterInterface = {
  token: "openstack:networking/routerInterface:RouterInterface",
  required: { routerId: text, subnetId: text },
  needs: ({ routerId, subnetId }) => [
    [Router, routerId],
    [Subnet, subnetId],
  ],
  unique: ({ subnetId }) => [`the subnet ${subnetId}`],
};

export const Port = {
  token: "openstack:networking/port:Port",
  required: { networkId: text },
  optional: {
    ...labelling,
    adminStateUp: up,
    securityGroupIds: texts,
    fixedIps: z.array(block({ subnetId: text })).length(1),
  },
  updatable: [...LABELLING, "securityGroupIds"],
  autoName: "name",
  needs: ({ networkId, securityGroupIds, lab }) => [
    [Network, networkId],
    [Subnet, lab?.subnetId],
    [SecGroup, securityGroupIds],
  ],
  create({ networkId, fixedIps }, account) {
    const subnets = account.all(Subnet, { networkId });
    const subnet = subnets.find(({ id }) => !fixedIps || id === fixedIps[0].subnetId);
    refuseIf(!subnet, `Network ${networkId} has no such subnet.`);
    return { allFixedIps: [nextAddress(subnet.cidr)], lab: { subnetId: subnet.id } };
  },
};

export const FloatingIp = {
  token: "openstack:networking/floatingIp:FloatingIp",
  required: { pool: text },
  optional: { description: labelling.description, tags: labelling.tags, portId: text },
  updatable: ["description", "tags", "portId"],
  verify({ portId }, account) {
    if (portId) requireExit(portId, account);
  },
  create({ pool }, account) {
    const network = theOnly(account.all(Network, { name: pool, external: true }), `pool ${pool}`);
    return { address: nextAddress(account.all(Subnet, { networkId: network.id })[0].cidr) };
  },
  outputs: ({ portId }, account) => ({ portId: account.has(portId) ? portId : "" }),
};

/** Only a view of the address's port, so deleting it frees the address wherever that now is. */
export const FloatingIpAssociate = {
  token: "openstack:networking/floatingIpAssociate:FloatingIpAssociate",
  required: { floatingIp: text, portId: text },
  updatable: ["portId"],
  verify({ floatingIp, portId }, account) {
    theOnly(account.all(FloatingIp, { address: floatingIp }), `floating IP ${floatingIp}`);
    requireExit(portId, account);
    refuseIf(
      account.all(FloatingIp, { portId }).some(({ address }) => address !== floatingIp),
      `FloatingIPPortAlreadyAssociated: ${portId}`,
    );
  },
  created: (link, account) => point(link.floatingIp, link.portId, account),
  updated: (link, account) => point(link.floatingIp, link.portId, account),
  deleting: (link, account) => point(link.floatingIp, undefined, account),
};

function point(address, portId, account) {
  for (const floating of account.all(FloatingIp, { address })) floating.portId = portId;
}

function hasExit({ lab }, account) {
  const [plug] = account.all(RouterInterface, { subnetId: lab.subnetId });
  return Boolean(plug && account.get(Router, plug.routerId).externalNetworkId);
}

function requireExit(portId, account) {
  refuseIf(
    !hasExit(account.get(Port, portId), account),
    `ExternalGatewayForFloatingIPNotFound: no router leads from port ${portId} to the pool`,
  );
}

/** A port on an external network has its public address on the interface itself. */
export function linkOf(portId, firewall, account) {
  const port = account.get(Port, portId);
  const [address] = port.allFixedIps;
  const sharesExit = hasExit(port, account);
  const floating = sharesExit ? account.all(FloatingIp, { portId })[0]?.address : undefined;
  const publicAddress = account.get(Network, port.networkId).external ? address : floating;
  return { network: port.networkId, address, publicAddress, sharesExit, firewall };
}
