import type { Command } from "commander";
import { quote } from "shlex";
import { K3spanError } from "../../core/errors";
import { withoutUndefined } from "../../core/objects";
import type { AddNodeOptions, AddNodesOptions, AddNodesResult } from "../operations/nodes/add-node";
import { withManager } from "./session";
import {
  absolute,
  collect,
  type CommonFlags,
  type MasterFlags,
  masterOptions,
  print,
  subcommand,
  withMasterFlags,
} from "./shared";
import { previewLines, skippedLines } from "./text";
import { dataLossFlag } from "./workload-flags";

interface Flags extends Partial<CommonFlags>, MasterFlags {
  readonly name?: string;
  readonly role?: string;
  readonly host?: string;
  readonly cloud?: string;
  readonly count?: string;
  readonly set?: string[];
  readonly sshUser?: string;
  readonly sshPort?: string;
  readonly sshKey?: string;
  readonly sshHostKey?: string;
  readonly publicAddress?: string;
  readonly privateAddress?: string;
  readonly label?: string[];
  readonly taint?: string[];
  readonly protect?: boolean;
  readonly ha?: boolean;
  readonly k3sVersion?: string;
  readonly reach?: string;
  readonly requestId?: string;
  readonly update?: boolean;
  readonly allowDataLoss?: boolean;
}

type Fields = Readonly<Record<string, unknown>>;

const example =
  "add-node --cluster farm --name main --role master --host 198.51.100.10 --ssh-user ubuntu --ssh-key ~/.ssh/id_ed25519";

export function defineAddNode(program: Command): void {
  const command = subcommand(program, "add-node", {
    summary: "Add nodes and wait until they are Ready; a master founds its cluster",
    example,
    cluster: "optional",
    changes: true,
  })
    .argument(
      "[file]",
      "one node or {nodes: […]} in JSON or YAML, or - for stdin; passwords and tokens go there",
    )
    .option("--name <name>", "the node's name (default: made from the host, or generated)")
    .option("--role <role>", "master, ha or worker")
    .option("--host <host>", "the address or name that SSH reaches")
    .option("--cloud <cloud>", "make its machine on this cloud")
    .option("--count <number>", "on a cloud: add a group of NAME-0 and so on")
    .option(
      "--set <key=value>",
      "one of the cloud's keys, such as instanceType=t3.large; may be repeated",
      collect,
    )
    .option("--ssh-user <user>", "root, or a user with sudo (default: root)")
    .option("--ssh-port <port>", "(default: 22)")
    .option("--ssh-key <path>", "a private key file (default: what ssh would use)")
    .option(
      "--ssh-host-key <key>",
      "the host's public key (default: known_hosts, or first contact)",
    )
    .option("--public-address <ip>", "its address for nodes on other networks")
    .option("--private-address <ip>", "its address on its own network")
    .option("--label <key=value>", "a node label; may be repeated", collect)
    .option("--taint <key=value:Effect>", "a node taint; may be repeated", collect)
    .option("--protect", "refuse to remove it")
    .option("--ha", "for a master: start on etcd")
    .option("--k3s-version <version>", "for a first node: a channel or a release (default: stable)")
    .option(
      "--reach <reach>",
      "for a first node: public, private if all nodes share one network, or tailnet",
    )
    .option(
      "--request-id <id>",
      "makes generated names depend on this, so that a retry adds no second machine",
    )
    .option("--update", "give an added node these settings, if it has others")
    .option(...dataLossFlag);
  withMasterFlags(command).action(addNode);
}

async function addNode(file: string | undefined, flags: Flags): Promise<void> {
  if (!file && !flags.role && !flags.host) {
    throw new K3spanError(
      "invalid-input",
      `Describe the node with flags or in a file. To start a cluster:\n  k3span ${example}\nAdd --help for all options.`,
    );
  }
  const { isFlat, labelsFromPairs } = await import("../compat/cluster-builder.js");
  const { readNodeFile } = await import("./node-file.js");
  const { fields, baseDir } = file
    ? await readNodeFile(file)
    : { fields: {} as Fields, baseDir: undefined };
  const { cluster, reach, requestId, update, allowDataLoss, dryRun } = flags;
  const k3s = over(fields.k3s, { version: flags.k3sVersion });
  const call = withoutUndefined({
    cluster,
    reach,
    k3s,
    requestId,
    update,
    allowDataLoss,
    dryRun,
    baseDir,
    ...masterOptions(flags),
  });
  const node = (base: Fields): Fields => withNodeFlags(base, flags, labelsFromPairs);
  if ((isFlat(fields) || "nodes" in fields) && Object.keys(node({})).length > 0) {
    throw new K3spanError(
      "invalid-input",
      `Flags cannot add to the nodes of ${file}. Put those settings into it.`,
    );
  }

  // What is passed on is still unchecked; the library checks it.
  if (isFlat(fields)) {
    const result = await withManager(flags, (it) =>
      it.addFlat({ ...(call as object), config: fields }),
    );
    const answer = "nodes" in fields ? { nodes: result.outputs } : result.outputs[0];
    print(flags, answer ?? {}, ...describe(result, result.added, flags));
  } else if ("nodes" in fields) {
    const result = await withManager(flags, (it) =>
      it.addNodes({ ...fields, ...call } as unknown as AddNodesOptions),
    );
    print(flags, result, ...describe(result, result.added, flags));
  } else {
    const result = await withManager(flags, (it) =>
      it.addNode({ ...node(fields), ...call } as AddNodeOptions),
    );
    const added = result.plan
      .filter(({ node, action }) => action === "install" && result.names.includes(node))
      .map(({ node }) => node)
      .filter((name) => !result.updated.includes(name));
    print(flags, result, ...describe(result, added, flags));
  }
}

/** `base` with the fields of `added` that are set; or `base` itself, for the library to judge, if none is. */
function over(base: unknown, added: object = {}): unknown {
  const set = withoutUndefined(added);
  return Object.keys(set).length > 0 ? { ...(base as object), ...set } : base;
}

/** A flag wins over the file. */
function withNodeFlags(file: Fields, flags: Flags, fromPairs: (pairs: string[]) => object): Fields {
  const { name, role, host, cloud, count, publicAddress, privateAddress, protect, ha } = flags;
  const ssh = {
    user: flags.sshUser,
    port: flags.sshPort,
    keyPath: absolute(flags.sshKey),
    hostKey: flags.sshHostKey,
  };
  return over(file, {
    ...fromPairs(flags.set ?? []),
    ...withoutUndefined({
      name,
      role,
      host,
      cloud,
      count,
      publicAddress,
      privateAddress,
      protect,
      ha,
    }),
    ssh: over(file.ssh, ssh),
    labels: over(file.labels, fromPairs(flags.label ?? [])),
    taints: flags.taint,
  }) as Fields;
}

function describe(
  result: Omit<AddNodesResult, "added">,
  added: readonly string[],
  { dir }: Flags,
): string[] {
  const { names, updated, clusterName, founded } = result;
  const are = (some: readonly string[]): string =>
    `${some.join(", ")} ${some.length > 1 ? "are" : "is"}`;
  const changed = [...added, ...updated];
  if (changed.length === 0) return [`${are(names)} in cluster ${clusterName} already.`];
  if (result.dryRun) {
    const verb = founded ? "found" : added.length > 0 ? "extend" : "change";
    return [
      `Would ${verb} cluster ${clusterName} with ${changed.join(", ")}.`,
      ...previewLines(result),
    ];
  }
  const isOwn = Object.values(result.nodes ?? {}).some(
    (it) => it.publicAddress === result.masterIp,
  );
  if (!isOwn)
    return [
      `${changed.join(", ")} joined the server at ${result.masterIp}, as cluster ${clusterName}.`,
      ...skippedLines(result.skipped),
    ];
  const done = `${are(changed)} Ready in cluster ${clusterName} (k3s ${result.k3sVersion}).`;
  if (!founded) return [done, ...skippedLines(result.skipped)];
  const where = `--cluster ${clusterName}${dir ? ` --dir ${quote(dir)}` : ""}`;
  return [
    done,
    "",
    "Next steps:",
    `  Use it         k3span kubeconfig ${where} --merge; kubectl --context k3span-${clusterName} get nodes`,
    `  Add a worker   k3span add-node ${where} --role worker --host HOST --ssh-user USER --ssh-key PATH`,
    `  Deploy         k3span deploy-manifests FOLDER ${where}`,
    `  Check it       k3span status ${where}`,
    `  Use pulumi     eval "$(k3span env ${where})"`,
    `  Remove it      k3span destroy ${where}`,
  ];
}
