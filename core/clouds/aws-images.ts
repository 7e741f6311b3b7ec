// Where each distribution publishes its AMIs.

export type Architecture = "x86_64" | "arm64";

export interface Distribution {
  readonly owner: string;
  /** Absent where the publisher's GovCloud account is not known. */
  readonly govCloudOwner?: string;
  /** A name pattern. The lookup filters on the architecture too. */
  readonly name: (architecture: Architecture) => string;
  readonly user: string;
}

const ubuntu = (path: string): Distribution => ({
  owner: "099720109477",
  govCloudOwner: "513442679011",
  name: () => `ubuntu/images/${path}-*-server-*`,
  user: "ubuntu",
});

// A wildcard for the architecture would match the backports images too.
const debian = (release: number): Distribution => ({
  owner: "136693071363",
  name: (architecture) => `debian-${release}-${architecture === "arm64" ? "arm64" : "amd64"}-*`,
  user: "admin",
});

export const distributions = {
  "ubuntu-24.04": ubuntu("hvm-ssd-gp3/ubuntu-noble-24.04"),
  "ubuntu-22.04": ubuntu("hvm-ssd/ubuntu-jammy-22.04"),
  "debian-12": debian(12),
  "debian-13": debian(13),
  "amazon-linux-2023": {
    owner: "amazon",
    govCloudOwner: "amazon",
    name: () => "al2023-ami-2*-kernel-6.1-*",
    user: "ec2-user",
  },
  "rhel-9": {
    owner: "309956199498",
    govCloudOwner: "219670896067",
    // Betas are named HVM_BETA, and bring-your-own-subscription images Access2.
    name: () => "RHEL-9.*_HVM-*-Hourly2-*",
    user: "ec2-user",
  },
  "centos-stream-9": {
    owner: "125523088429",
    name: (architecture) => `CentOS Stream 9 ${architecture === "arm64" ? "aarch64" : "x86_64"} *`,
    user: "ec2-user",
  },
  "rocky-9": { owner: "792107900819", name: () => "Rocky-9-EC2-Base-9.*", user: "rocky" },
} satisfies Record<string, Distribution>;

export function distributionNamed(image: unknown): Distribution | undefined {
  return Object.entries(distributions).find(([name]) => name === image)?.[1];
}

export function ownerIn(region: string, distribution: Distribution): string | undefined {
  if (region.startsWith("us-gov-")) return distribution.govCloudOwner;
  // China's accounts are separate too; only an alias such as `amazon` carries over.
  if (region.startsWith("cn-") && /^\d+$/.test(distribution.owner)) return undefined;
  return distribution.owner;
}

/** Read from the name, so that it is known offline: Graviton families have a g after the generation. */
export function architectureOf(instanceType: string): Architecture {
  return /^(a1\.|[a-z]+\d+g|\w+-gb\d)/.test(instanceType) ? "arm64" : "x86_64";
}
