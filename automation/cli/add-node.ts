import type { Command } from "commander";
import { quote } from "shlex";
import { K3spanError } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import { withoutUndefined } from "../../core/records";
import type { AddNodeOptions, AddNodeResult } from "../operations/add-node";
import { type CommonFlags, managerFor, print, subcommand } from "./shared";

interface Flags extends Partial<CommonFlags> {
  readonly name?: string;
  readonly role?: string;
  readonly host?: string;
  readonly sshUser?: string;
  readonly sshPort?: string;
  readonly sshKey?: string;
  readonly sshHostKey?: string;
  readonly publicAddress?: string;
  readonly privateAddress?: string;
  readonly label?: string[];
  readonly taint?: string[];
  readonly ha?: boolean;
  readonly k3sVersion?: string;
  readonly reach?: string;
}

const example =
  "add-node --cluster farm --name main --role master --host 198.51.100.10 --ssh-user ubuntu --ssh-key ~/.ssh/id_ed25519";

export function defineAddNode(program: Command): void {
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  subcommand(program, "add-node", {
    summary: "Add a node and wait until it is Ready; a master founds its cluster",
    example,
    cluster: "optional",
    changes: true,
  })
    .argument("[file]", "the node in JSON or YAML, or - for stdin; passwords and tokens go there")
    .option("--name <name>", "the node's name (default: made from the host)")
    .option("--role <role>", "master, ha or worker")
    .option("--host <host>", "the address or name that SSH reaches")
    .option("--ssh-user <user>", "root, or a user with sudo (default: root)")
    .option("--ssh-port <port>", "(default: 22)")
    .option("--ssh-key <path>", "a private key file (default: the SSH agent)")
    .option(
      "--ssh-host-key <key>",
      "the host's public key (default: known_hosts, or first contact)",
    )
    .option("--public-address <ip>", "its address for nodes on other networks")
    .option("--private-address <ip>", "its address on its own network")
    .option("--label <key=value>", "a node label; may be repeated", collect)
    .option("--taint <key=value:Effect>", "a node taint; may be repeated", collect)
    .option("--ha", "for a master: start on etcd")
    .option("--k3s-version <version>", "for a master: a channel or a release (default: stable)")
    .option("--reach <reach>", "for a master: public, or private if all nodes share one network")
    .action(addNode);
}

async function addNode(file: string | undefined, flags: Flags): Promise<void> {
  if (!file && !flags.role && !flags.host) {
    throw new K3spanError(
      "invalid-input",
      `Describe the node with flags or in a file. To start a cluster:\n  k3span ${example}\nAdd --help for all options.`,
    );
  }
  const compat = await import("../compat/cluster-builder.js");
  const { readNodeFile } = await import("./node-file.js");
  const { fields, baseDir } = file ? await readNodeFile(file) : { fields: {}, baseDir: undefined };
  const isFlat = compat.isFlatNode(fields);
  const labels = flags.label && compat.labelsFromPairs(flags.label);
  const node = withFlags(isFlat ? compat.fromFlatNode(fields) : fields, flags, labels);

  const manager = await managerFor(flags);
  const result = await manager.addNode({ ...node, baseDir });
  if (isFlat && flags.json) {
    const outputs = result.dryRun
      ? undefined
      : await manager.outputs({ cluster: result.clusterName });
    print(flags, compat.toFlatOutputs(node, result, outputs?.k3sToken));
  } else {
    print(flags, result, ...describe(result, flags));
  }
}

/** A flag wins over the file. The result is still unchecked; addNode checks it. */
function withFlags(
  file: Partial<AddNodeOptions>,
  flags: Flags,
  labels: object | undefined,
): AddNodeOptions {
  const over = (base: unknown, added: object = {}): unknown =>
    Object.keys(withoutUndefined(added)).length > 0
      ? { ...(base as object), ...withoutUndefined(added) }
      : base;
  const { cluster, name, role, host, publicAddress, privateAddress, ha, reach, dryRun } = flags;
  const keyPath = flags.sshKey && resolveUserPath(process.cwd(), flags.sshKey);
  return over(file, {
    ...{ cluster, name, role, host, publicAddress, privateAddress, ha, reach, dryRun },
    ssh: over(file.ssh, {
      user: flags.sshUser,
      port: flags.sshPort,
      keyPath,
      hostKey: flags.sshHostKey,
    }),
    k3s: over(file.k3s, { version: flags.k3sVersion }),
    labels: over(file.labels, labels),
    taints: flags.taint,
  }) as AddNodeOptions;
}

function describe(result: AddNodeResult, { dir }: Flags): string[] {
  const { name, clusterName, founded } = result;
  if (!result.added) return [`${name} is in cluster ${clusterName} already.`];
  if (result.dryRun)
    return [`Would ${founded ? "found" : "extend"} cluster ${clusterName} with ${name}.`];
  const done = `${name} is Ready in cluster ${clusterName} (k3s ${result.k3sVersion}).`;
  if (!founded) return [done];
  const where = `--cluster ${clusterName}${dir ? ` --dir ${quote(dir)}` : ""}`;
  return [
    done,
    "",
    "Next steps:",
    `  Use it         (umask 077; k3span kubeconfig ${where} > ${clusterName}.yaml); export KUBECONFIG=$PWD/${clusterName}.yaml`,
    `  Add a worker   k3span add-node ${where} --role worker --host HOST --ssh-user USER --ssh-key PATH`,
    `  Deploy         k3span deploy-manifests FOLDER ${where}`,
    `  Use pulumi     eval "$(k3span env ${where})"`,
    `  Remove it      k3span destroy ${where}`,
  ];
}
