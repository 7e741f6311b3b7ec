// For each kind of AWS resource, other values for each input that k3span sets. Undefined removes it.
const tags = [{ Other: "tag" }];
const rules = (direction) => ({
  [`${direction}.0.protocol`]: ["udp"],
  [`${direction}.0.fromPort`]: [1],
  [`${direction}.0.toPort`]: [65000],
  [`${direction}.0.cidrBlocks`]: [["192.0.2.0/24"]],
  [`${direction}.0.ipv6CidrBlocks`]: [["2001:db8::/32"]],
});
const arn = (resource) => `arn:aws:elasticloadbalancing:eu-west-2:123456789012:${resource}/1234`;
const [vpcId, subnetId, groupId] = ["vpc-1234", "subnet-1234", "sg-1234"];

/** A function gives the new value from the old. */
export const changes = {
  Instance: {
    ami: ["ami-1234"],
    instanceType: ["t3.large", "t4g.medium"],
    subnetId: [subnetId],
    associatePublicIpAddress: [false],
    vpcSecurityGroupIds: [[groupId]],
    keyName: ["other"],
    userData: ["#!/bin/sh\necho other\n", undefined],
    iamInstanceProfile: ["second", "", undefined],
    "instanceMarketOptions.marketType": ["spot"],
    "metadataOptions.httpEndpoint": ["disabled"],
    "metadataOptions.httpTokens": ["optional"],
    "metadataOptions.httpPutResponseHopLimit": [2],
    "rootBlockDevice.volumeType": ["gp2"],
    "rootBlockDevice.volumeSize": [50, 20],
    "rootBlockDevice.encrypted": [false],
    "rootBlockDevice.deleteOnTermination": [false],
    "rootBlockDevice.tags": tags,
    tags,
  },
  Eip: { domain: ["standard"], tags },
  EipAssociation: { allocationId: ["eipalloc-1234"], instanceId: ["i-1234"] },
  KeyPair: { keyName: ["other"], publicKey: [(key) => key.replace("AAAA", "BBBB")], tags },
  SecurityGroup: {
    name: ["other"],
    description: ["other"],
    vpcId: [vpcId],
    ...rules("ingress"),
    ...rules("egress"),
    tags,
  },
  Vpc: { cidrBlock: ["10.81.0.0/16"], enableDnsHostnames: [false], tags },
  Subnet: {
    vpcId: [vpcId],
    availabilityZone: ["eu-west-2d"],
    cidrBlock: ["10.80.240.0/20"],
    mapPublicIpOnLaunch: [false],
    tags,
  },
  InternetGateway: { vpcId: [vpcId], tags },
  Route: {
    routeTableId: ["rtb-1234"],
    destinationCidrBlock: ["192.0.2.0/24"],
    gatewayId: ["igw-1234"],
  },
  LoadBalancer: {
    name: ["other"],
    loadBalancerType: ["application"],
    internal: [true],
    subnets: [(ids) => [...ids, subnetId], (ids) => ids.slice(1), (ids) => ids.with(0, subnetId)],
    securityGroups: [[groupId], []],
    enableCrossZoneLoadBalancing: [false],
    tags,
  },
  TargetGroup: {
    name: ["other"],
    vpcId: [vpcId],
    protocol: ["TLS"],
    port: [7443],
    targetType: ["ip"],
    preserveClientIp: ["true"],
    deregistrationDelay: [60],
    "healthCheck.protocol": ["HTTPS"],
    "healthCheck.interval": [30],
    "healthCheck.healthyThreshold": [3],
    "healthCheck.unhealthyThreshold": [3],
    tags,
  },
  Listener: {
    loadBalancerArn: [arn("loadbalancer/net/other")],
    protocol: ["TCP_UDP"],
    port: [7443],
    "defaultActions.0": [
      (action) => ({
        ...action,
        type: "fixed-response",
        targetGroupArn: undefined,
        fixedResponse: { contentType: "text/plain" },
      }),
    ],
    "defaultActions.0.targetGroupArn": [arn("targetgroup/other")],
    tags,
  },
  TargetGroupAttachment: { targetGroupArn: [arn("targetgroup/other")], targetId: ["i-1234"] },
};
