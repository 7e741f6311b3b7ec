// Where a Cluster's arguments take Inputs. What decides which resources exist is not among them.
import { baseKey, foundingDefaults, secretKeys } from "../../core/k3s/keys";
import { fieldOf, shortDigest } from "../../core/objects";
import { keyPairFrom } from "../../core/ssh/keys";
import { standInText } from "./stand-ins";

export type Path = readonly string[];

export interface Place {
  /** A value that the schema takes there. */
  readonly standIn: unknown;
  /**
   * What becomes of a secret: `hidden` where k3span hides any value, and `marked` among a workload's
   * values. Anywhere else the value is shown in plans, outputs or errors, so a secret is refused.
   */
  readonly secret?: "hidden" | "marked";
}

const standInKeys = keyPairFrom(standInText);
const text: Place = { standIn: standInText };
const hiddenText: Place = { standIn: standInText, secret: "hidden" };
const login = String.raw`(?:\w+\.)?ssh(?:\.jump)?`;

/** By pattern. A node's keys, and those under `clouds`, start with the cloud: `edge.host`, `aws.vpc`. */
const places: Readonly<Record<string, Place>> = {
  [`${login}.user`]: text,
  [`${login}.key`]: { standIn: standInKeys.privateKey, secret: "hidden" },
  [`${login}.(passphrase|password|sudoPassword)`]: hiddenText,
  [`${login}.hostKey`]: { standIn: standInKeys.publicKey },
  [`${login}.host`]: text,
  // On a cloud, the port picks the machine's firewall.
  [String.raw`(edge\.|join\.)?ssh.port|(\w+\.)?ssh.jump.port`]: { standIn: 22 },
  "(k3s|join).token|tailnet.(api|auth)Key": hiddenText,
  "apiEndpoint|join.host|edge.machine.(id|providerId)": text,
  "edge.(public|private)Address": { standIn: "192.0.2.1" },
  [String.raw`(\w+\.)?(labels|tags)\..+`]: text,
  [String.raw`(\w+\.)?proxy.url`]: { standIn: `http://${standInText}`, secret: "hidden" },
  [String.raw`(\w+\.)?registries.(configs.+\.auth|auths.+)\.\w+`]: hiddenText,
  [String.raw`(\w+\.)?registries.mirrors.+\.endpoint\.\d+`]: text,

  [String.raw`(\w+\.)?files\.\d+\.content`]: hiddenText,
  "(aws|openstack|hetzner|libvirt).cloudInit": { standIn: `#!${standInText}`, secret: "hidden" },
  "aws.(vpc|keyName|instanceProfile)": text,
  "aws.image": { standIn: "ami-0" },
  ...listOf("aws.subnetIds", "subnet-0"),
  ...listOf("aws.securityGroupIds", "sg-0"),
  "(openstack|hetzner).(network|image|keyName)": text,
  ...listOf("openstack.securityGroups", standInText),
  ...listOf("hetzner.firewallIds", 1),

  [String.raw`(helm|manifests)\..+\.(values|secretValues|merge)\..+|secrets\..+\.data\..+`]: {
    standIn: standInText,
    secret: "marked",
  },
  [String.raw`helm\..+\.username`]: text,
  [String.raw`helm\..+\.password`]: hiddenText,
};

function listOf(pattern: string, item: unknown): Record<string, Place> {
  return { [pattern]: { standIn: [item] }, [String.raw`${pattern}\.\d+`]: { standIn: item } };
}

const matchers = Object.entries(places).map(
  ([pattern, place]) => [new RegExp(`^(?:${pattern})$`, "s"), place] as const,
);

/** k3s's keys that firewalls and load balancers are made from, or that other keys are checked against. */
const plainConfigKeys = new Set([
  ...Object.keys(foundingDefaults),
  ...["disable", "disable-cloud-controller", "embedded-registry", "flannel-backend"],
  ...["https-listen-port", "secrets-encryption"],
]);

/** Undefined where a value must be plain. */
export function placeAt(path: Path, args: object): Place | undefined {
  const keys = byCloud(path, args);
  const [owner, section, configKey] = keys;
  if (section === "config" && configKey && (owner === "k3s" || path[0] === "nodes")) {
    if (plainConfigKeys.has(baseKey(configKey))) return undefined;
    return secretKeys.has(configKey) ? hiddenText : text;
  }
  const name = keys.join(".");
  // No two nodes may have one host.
  if (name === "edge.host")
    return { standIn: `${standInText}-${shortDigest(path.join())}.invalid` };
  return matchers.find(([pattern]) => pattern.test(name))?.[1];
}

function byCloud(path: Path, args: object): Path {
  const [first, name = "", ...rest] = path;
  if (first === "clouds") return [name, ...rest];
  return first === "nodes" ? [cloudOf(args, name), ...rest] : path;
}

/** As the schema reads it. */
export function cloudOf(args: object, node: string): string {
  const cloud = fieldOf(args, "nodes", node, "cloud");
  return typeof cloud === "string" ? cloud.trim().toLowerCase() : "edge";
}
