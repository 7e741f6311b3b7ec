// Prints the AWS resources that k3span registers for two clusters, which between them use every
// setting. Where one resource needs another's id, it holds a Terraform reference.
// A program of its own, since Pulumi's mocks take over the process.
import { devNull } from "node:os";
import { graphsOf } from "../../unit/support/clouds.mjs";
import { addressOf } from "./terraform.mjs";

Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_CONFIG_FILE: devNull,
});

const zones = ["eu-west-2a", "eu-west-2b", "eu-west-2c"];
const lookups = {
  getAmi: () => ({ id: "${data.aws_ami.image.id}" }),
  getAvailabilityZones: () => ({ names: zones }),
  getInstanceTypeOfferings: () => ({ locations: zones }),
  getSubnet: ({ id }) => ({ id, availabilityZone: zones[0], mapPublicIpOnLaunch: false }),
  getSubnets: () => ({ ids: ["subnet-1"] }),
  getVpc: () => ({ id: "vpc-1", cidrBlock: "172.31.0.0/16", cidrBlockAssociations: [] }),
};

function references(resource) {
  if (!resource.type.startsWith("aws:")) return {};
  const to = (attribute) => `\${${addressOf(resource)}.${attribute}}`;
  return {
    id: to("id"),
    arn: to("arn"),
    allocationId: to("allocation_id"),
    mainRouteTableId: to("main_route_table_id"),
    keyName: to("key_name"),
    availabilityZone: zones[0],
    dnsName: "api.example.com",
    privateIp: "10.80.0.10",
    publicIp: "203.0.113.10",
  };
}

const defaults = { region: "eu-west-2", instanceType: "t3.medium" };
const graphFor = graphsOf("aws", defaults, {
  lookups,
  outputs: new Proxy({}, { get: () => references }),
});

async function cluster({ settings, worker = {} }) {
  const { resources } = await graphFor({ settings, nodes: { worker }, apiLoadBalancer: true });
  return {
    settings: Object.keys({ ...defaults, ...settings, ...worker }),
    resources: resources
      .filter(({ type }) => type.startsWith("aws:"))
      .map(({ type, name, inputs }) => ({ type, name, inputs })),
  };
}

const inNewVpc = await cluster({
  settings: {
    vpc: "new",
    cloudInit: "#!/bin/sh\n",
    instanceProfile: "${aws_iam_instance_profile.role.name}",
  },
});
const inExistingVpc = await cluster({
  settings: {
    ...{ vpc: "vpc-1", site: "theirs", profile: "theirs", zone: zones[0], publicIp: false },
    ...{ subnetIds: ["subnet-1"], securityGroupIds: ["sg-1"], keyName: "theirs" },
    ...{ image: "ami-1", diskSize: 50, metadataHopLimit: 2 },
  },
  // Not in the cluster that is applied: moto does not report a spot request back.
  worker: { spot: true },
});
console.log(JSON.stringify({ inNewVpc, inExistingVpc }));
