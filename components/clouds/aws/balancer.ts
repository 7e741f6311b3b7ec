import type * as pulumi from "@pulumi/pulumi";
import type { AwsSettings } from "../../../core/clouds/aws";
import { privateNetwork } from "../../../core/clouds/firewall-rule";
import { digest } from "../../../core/objects";
import { unknownText } from "../../sdk-internals";
import type { MachineRequest } from "../site";
import type { Balancer, BalancerArgs } from "../site-scope";
import { namedTags, type Scope } from "./scope";
import * as aws from "./sdk";
import { securityGroup } from "./security-group";
import { usableSubnets } from "./subnets";
import type { Vpc } from "./vpc";

/** A Network Load Balancer, which takes servers by their instance ids. */
export function apiBalancer(
  scope: Scope,
  vpc: Vpc,
  { port, sources }: BalancerArgs,
): Balancer<AwsSettings> {
  const { settings, uniqueName } = scope.args;
  // These names take only 32 characters; the Name tag has the readable one.
  const shortName = (part: string): pulumi.Output<string> =>
    uniqueName(part).apply((name) => `k3span-${digest(name).slice(0, 20)}`);

  const api = { name: "api", protocol: "tcp", ports: { from: port, to: port } } as const;
  const firewall = securityGroup(scope, vpc, {
    name: "balancer",
    rules: [
      { ...api, direction: "in", peers: [privateNetwork, ...sources] },
      { ...api, direction: "out", peers: [privateNetwork] },
    ],
  });
  const balancer = new aws.LoadBalancer(
    scope.name("balancer"),
    {
      name: shortName("api"),
      loadBalancerType: "network",
      internal: settings.publicIp === false,
      subnets: usableSubnets(scope, vpc, settings).then(
        (subnets) => subnets?.map(({ id }) => id) ?? [unknownText],
      ),
      securityGroups: [firewall.id],
      enableCrossZoneLoadBalancing: true,
      tags: namedTags(scope, "api"),
    },
    { ...scope.shared, dependsOn: vpc.uplink },
  );
  // Named by port, since a group that a listener uses cannot be deleted before its successor exists.
  const group = new aws.TargetGroup(
    scope.name(`balancer/targets-${port}`),
    {
      name: shortName(`api-${port}`),
      vpcId: vpc.id,
      protocol: "TCP",
      port,
      targetType: "instance",
      // With the client's address kept, a server that is routed to itself times out.
      preserveClientIp: "false",
      deregistrationDelay: 30,
      // The API's own health paths need credentials.
      healthCheck: { protocol: "TCP", interval: 10, healthyThreshold: 2, unhealthyThreshold: 2 },
      tags: namedTags(scope, `api-${port}`),
    },
    scope.shared,
  );
  const listener = new aws.Listener(
    scope.name("balancer/listener"),
    {
      loadBalancerArn: balancer.arn,
      protocol: "TCP",
      port,
      defaultActions: [{ type: "forward", targetGroupArn: group.arn }],
      tags: scope.args.tags,
    },
    scope.shared,
  );

  return {
    address: balancer.dnsName,
    attach: (request: MachineRequest<AwsSettings>, instanceId) => [
      listener,
      new aws.TargetGroupAttachment(
        `${request.resourceName}/target`,
        { targetGroupArn: group.arn, targetId: instanceId },
        scope.own(request),
      ),
    ],
  };
}
