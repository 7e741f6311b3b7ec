// What a project sees at first: the operator's external network, flavours and images.
import { PUBLIC_RANGES } from "../machines/internet.mjs";
import { Flavor, Image } from "./compute.mjs";
import { Network, Subnet } from "./network.mjs";
import { SecGroup, SecGroupRule } from "./security.mjs";

export function furnish(account) {
  const { id: networkId } = account.add(Network, { name: "public", external: true });
  account.add(Subnet, { name: "public", networkId, cidr: PUBLIC_RANGES.openstack });

  const { id } = account.add(SecGroup, { name: "default" });
  account.add(SecGroupRule, {
    securityGroupId: id,
    direction: "ingress",
    ethertype: "IPv4",
    remoteGroupId: id,
  });

  account.add(Flavor, { name: "m1.small", vcpus: 1, ram: 2048, disk: 20 });
  account.add(Flavor, { name: "m1.medium", vcpus: 2, ram: 4096, disk: 40 });
  account.add(Flavor, { name: "m1.large", vcpus: 4, ram: 8192, disk: 80 });
  account.add(Image, { name: "ubuntu-24.04", user: "ubuntu" });
  account.add(Image, { name: "debian-12", user: "debian" });
}
