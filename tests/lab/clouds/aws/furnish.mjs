// What a region holds at first: the default VPC, and the distributions' images.
import { isGovCloud, zonesOf } from "./common.mjs";
import { Ami } from "./compute.mjs";
import { InternetGateway, Route, Subnet, Vpc } from "./network.mjs";

const CANONICAL = { ownerId: "099720109477", govOwnerId: "513442679011", user: "ubuntu" };
const DEBIAN = { ownerId: "136693071363", user: "admin" };
const AMAZON = {
  ownerId: "137112412989",
  govOwnerId: "045324592363",
  imageOwnerAlias: "amazon",
  user: "ec2-user",
};

// DEB, RPM and AWS are the architecture as Debian, Red Hat and Amazon spell it.
const IMAGES = {
  "ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-DEB-server-20250101": CANONICAL,
  "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-DEB-server-20250101": CANONICAL,
  "debian-12-DEB-20250101-1000": DEBIAN,
  "debian-13-DEB-20250901-1000": DEBIAN,
  "al2023-ami-2023.6.20250101.0-kernel-6.1-AWS": AMAZON,
  "RHEL-9.5.0_HVM-20250101-AWS-0-Hourly2-GP3": {
    ownerId: "309956199498",
    govOwnerId: "219670896067",
    user: "ec2-user",
  },
  "CentOS Stream 9 RPM 20250101": { ownerId: "125523088429", user: "ec2-user" },
  "Rocky-9-EC2-Base-9.5-20250101.0.RPM": { ownerId: "792107900819", user: "rocky" },
};

const SPELLINGS = [
  { DEB: "amd64", RPM: "x86_64", AWS: "x86_64" },
  { DEB: "arm64", RPM: "aarch64", AWS: "arm64" },
];

export function furnish(account) {
  addDefaultVpc(account);
  for (const [pattern, { govOwnerId, ...image }] of Object.entries(IMAGES)) {
    const ownerId = isGovCloud(account) ? govOwnerId : image.ownerId;
    for (const spelling of ownerId ? SPELLINGS : []) {
      const name = pattern.replace(/DEB|RPM|AWS/, (word) => spelling[word]);
      const creationDate = "2025-01-01T00:00:00.000Z";
      account.add(Ami, { ...image, ownerId, name, architecture: spelling.AWS, creationDate });
    }
  }
}

function addDefaultVpc(account) {
  const vpc = Object.assign(account.add(Vpc, { cidrBlock: "172.31.0.0/16" }), { default: true });
  const gateway = account.add(InternetGateway, { vpcId: vpc.id });
  account.add(Route, {
    routeTableId: vpc.mainRouteTableId,
    destinationCidrBlock: "0.0.0.0/0",
    gatewayId: gateway.id,
  });
  zonesOf(account).forEach((availabilityZone, index) => {
    const cidrBlock = `172.31.${index * 16}.0/20`;
    const inputs = { vpcId: vpc.id, cidrBlock, availabilityZone, mapPublicIpOnLaunch: true };
    account.add(Subnet, inputs).defaultForAz = true;
  });
}
