import { z } from "zod";
import type { Problem } from "../errors";
import * as value from "../values/schemas";
import { hasAwsProfiles, mayHaveAwsCredentials } from "./aws-credentials";
import { architectureOf, distributionNamed, distributions, ownerIn } from "./aws-images";
import {
  cloudInitTooLong,
  disagreements,
  groupedBy,
  hasNamedSite,
  isServer,
  keyProblems,
  required,
} from "./checks";
import type { Cloud, CloudNode } from "./cloud";
import { machineKeys } from "./machine-keys";
import { siteLabel, siteName } from "./site-name";
import { uniqueNameTag } from "./orphans";

export const awsDefaults = { image: "ubuntu-24.04", vpc: "default", diskSize: 30 } as const;

const elasticIpQuota = 5;

const idOf = (kind: string): z.ZodString =>
  value.shaped(new RegExp(`^${kind}-[0-9a-f]+$`), `an id such as ${kind}-0123456789abcdef0`);

const images = `an AMI id, { owner, name }, or one of ${Object.keys(distributions).join(", ")}`;

const image = z.union(
  [
    z.string().refine((it) => /^ami-[0-9a-f]+$/.test(it) || distributionNamed(it), {
      error: ({ input }) => `"${String(input)}" is not ${images}`,
    }),
    z.strictObject({
      // YAML reads an unquoted account as a number, without its leading zeros.
      owner: z.union([value.text, z.int().transform((id) => String(id).padStart(12, "0"))]),
      name: value.text,
    }),
  ],
  `expected ${images}`,
);

const schema = z.strictObject({
  region: value.shaped(/^[a-z]+(-[a-z]+)+-\d+$/, "a region such as eu-west-2").optional(),
  profile: value.text.optional(),
  instanceType: value.shaped(/^[a-z\d-]+\.[a-z\d-]+$/, "a type such as t3.medium").optional(),
  image: image.optional(),
  vpc: value.text.optional(),
  site: siteLabel.optional(),
  subnetIds: z.array(idOf("subnet")).min(1, "must name a subnet").optional(),
  zone: value.text.optional(),
  publicIp: value.flag.optional(),
  securityGroupIds: z.array(idOf("sg")).min(1, "must name a group").optional(),
  keyName: value.text.optional(),
  instanceProfile: value.text.optional(),
  metadataHopLimit: value.wholeNumber(1, 64).optional(),
  spot: value.flag.optional(),
  ...machineKeys,
});

export type AwsSettings = z.output<typeof schema>;

function site({ region = "", vpc = awsDefaults.vpc, site }: AwsSettings): string {
  if (site) return siteName([region, "site", site]);
  return vpc === awsDefaults.vpc ? region : siteName([region, vpc]);
}

function nodeProblems(node: CloudNode<AwsSettings>): Problem[] {
  const { region, zone, vpc, image = awsDefaults.image, ...settings } = node.settings;
  const distribution = distributionNamed(image);
  const inNewVpc = (given: unknown, message: string): string | false =>
    vpc === "new" && Boolean(given) && `needs an existing VPC: ${message}`;
  return keyProblems(node, {
    region: required("aws", region, "eu-west-2"),
    instanceType: required("aws", settings.instanceType, "t3.medium"),
    image:
      region &&
      distribution &&
      !ownerIn(region, distribution) &&
      `the publisher's account in ${region} is not known; give an AMI id, or { owner, name }`,
    zone: region && zone && !zone.startsWith(region) && `"${zone}" is not in ${region}`,
    subnetIds: inNewVpc(settings.subnetIds, "a new one has subnets of its own"),
    securityGroupIds: inNewVpc(settings.securityGroupIds, "a group belongs to one VPC"),
    publicIp: inNewVpc(settings.publicIp === false, "a new one has no NAT gateway"),
    spot: settings.spot && isServer(node) && "is for workers only: AWS may take the machine back",
    cloudInit: cloudInitTooLong(settings.cloudInit, 16384),
    tags: tagProblem(node.tags),
  });
}

function tagProblem(tags: Readonly<Record<string, string>>): string | undefined {
  const entries = Object.entries(tags);
  const count = Object.keys({ ...tags, [uniqueNameTag]: "" }).length;
  if (count > 50) return `AWS takes 50 tags, and with k3span's own these are ${count}`;
  const [key] =
    entries.find(([key, text]) => /^aws:/i.test(key) || key.length > 128 || text.length > 256) ??
    [];
  return (
    key &&
    `AWS refuses the tag "${key}": keys take 128 characters and cannot start with aws:, and values take 256`
  );
}

export const aws: Cloud<typeof schema> = {
  schema,
  site,
  network: site,
  size: ({ instanceType }) => instanceType,
  cannotStop: ({ spot = false }) => spot,
  placement: ({ instanceType = "", zone, subnetIds, publicIp = true, spot = false, site, vpc }) => [
    architectureOf(instanceType),
    zone,
    subnetIds?.toSorted(),
    publicIp,
    spot,
    // Otherwise the Site's name changes with it.
    ...(site ? [vpc] : []),
  ],

  problems: ({ nodes, loadBalancer }) => [
    ...nodes.flatMap(nodeProblems),
    ...groupedBy(nodes, ({ settings }) => site(settings)).flatMap((neighbours) => [
      ...disagreements(neighbours, ["profile"], "a VPC"),
      ...disagreements(neighbours.filter(hasNamedSite), ["vpc"], "a site"),
    ]),
    ...disagreements(
      loadBalancer ? nodes.filter(isServer) : [],
      ["publicIp", "subnetIds"],
      "a load balancer",
    ),
  ],

  warnings: ({ nodes }) =>
    groupedBy(
      nodes.filter((node) => isServer(node) && node.settings.publicIp !== false),
      ({ settings }) => settings.region ?? "",
    )
      .filter((servers) => servers.length > elasticIpQuota)
      .map(
        (servers) =>
          `${servers.length} servers take an Elastic IP each in ${servers[0]?.settings.region}, where AWS's default quota is ${elasticIpQuota}.`,
      ),

  translatesAddresses: true,
  keyTypes: ["ssh-ed25519", "ssh-rsa"],
  missingCredentials({ profile }, env) {
    if (profile) {
      return hasAwsProfiles(env)
        ? undefined
        : `the profile "${profile}" needs ~/.aws/config or ~/.aws/credentials; run \`aws configure\``;
    }
    return mayHaveAwsCredentials(env)
      ? undefined
      : "no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws configure`";
  },
};
