// Both keys open every host until the state has the new one, so a kill at any point locks nobody out.
import pLimit from "p-limit";
import { K3spanError } from "../../../core/errors";
import { throttled } from "../../../core/host/throttle";
import type { StepName } from "../../../core/lifecycle/node-plan";
import { PlanRun } from "../../../core/lifecycle/plan-run";
import { withoutUndefined } from "../../../core/objects";
import { resolveUserPath } from "../../../core/paths";
import { allSettledOrThrow } from "../../../core/promises";
import { checkSpec } from "../../../core/spec/check";
import { type PlannedNode, plannedNodes } from "../../../core/spec/plan";
import { lockedKeyError, readIdentityFile } from "../../../core/ssh/identity-files";
import { isEncryptedKey } from "../../../core/ssh/key-text";
import { publicKeyOf } from "../../../core/ssh/keys";
import { credentialId, jumpId, type KeyRotation } from "../../../core/state/key-rotations";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import { NodeLog } from "../../engine/node-log";
import { NodeShell } from "../../engine/node-shell";
import { followPlan } from "../../engine/own-steps";
import { withPassphrases } from "../../engine/passphrases";
import { changeCluster } from "../../engine/recovery";
import { StackState } from "../../engine/state";
import { withWorkspace, Workspace } from "../../engine/workspace";
import {
  type ClusterOptions,
  type DryRunOptions,
  existingCluster,
  runningCluster,
} from "../cluster/clusters";
import { applyNodeChange, checkChange } from "../nodes/change-nodes";
import type { HostTaskResult } from "./host-tasks";

export interface RotateSshKeyOptions extends ClusterOptions, DryRunOptions {
  /** The new private key's file. */
  readonly keyPath?: string | undefined;
  /** Its text instead. */
  readonly key?: string | undefined;
  readonly passphrase?: string | undefined;
}

const steps = ["add-key", "prove-key", "store-key", "remove-old-key"] as const;

interface NewKey {
  readonly key: string;
  readonly passphrase: string | undefined;
  readonly publicKey: string;
}

/** One node's way through the rotation. */
interface Host {
  readonly node: PlannedNode;
  /** With the login that the state has. */
  readonly shell: NodeShell;
  readonly run: PlanRun;
}

export async function rotateSshKey(
  context: Context,
  options: RotateSshKeyOptions,
): Promise<HostTaskResult> {
  const { cluster, dryRun = false } = options;
  const newKey = await readNewKey(context, options);
  const nodeLog = new NodeLog();
  const limit = pLimit(context.parallel ?? 32);

  await withWorkspace(context, (workspace) =>
    changeCluster(workspace, options, runningState, async (state) => {
      const record = state.record as ClusterRecord;
      const nodes = plannedNodes(combinedSpec(record));
      const reached = await Promise.all(
        nodes.map((node) => limit(() => reach(context, state, node, nodeLog))),
      );
      const hosts = reached.filter((host) => host !== undefined);
      const keyRotation = rotationOf(record, hosts, newKey);
      checkChange(state, { keyRotation });
      if (dryRun) return;

      const [key_type, key] = newKey.publicKey.split(" ");
      const onEach = (step: StepName, work: (host: Host) => Promise<unknown>): Promise<unknown> =>
        allSettledOrThrow(hosts.map((host) => limit(() => host.run.run([step], () => work(host)))));
      await onEach("add-key", (host) =>
        host.shell.run("authorized-keys", "add", {
          data: { key_type, key, retired: bodyOf(publicKeyIn(host)) },
        }),
      );
      await onEach("prove-key", ({ shell }) => withKey(shell, newKey).awaitLogin(0));

      for (const { run } of hosts) run.begin(["store-key"]);
      await applyNodeChange(context, workspace, cluster, state, { keyRotation }).catch(
        (error: unknown) => {
          for (const { run } of hosts) run.end("failed");
          throw error;
        },
      );
      for (const { run } of hosts) run.end();

      const after = await existingCluster(workspace, cluster);
      const retired = (after.record?.keyRotations ?? [])
        .flatMap((it) => it.retired)
        .filter((it) => it !== newKey.publicKey);
      await onEach("remove-old-key", async (host) => {
        const { name } = host.node;
        const shell = NodeShell.of(context, after, name);
        // It fell asleep before its turn, and so is still known by the old key.
        if (shell.connection.privateKey !== newKey.key)
          return nodeLog.onSkipped({ node: name, reason: "it stopped answering" });
        await shell.run("authorized-keys", "remove", {
          data: { retired: retired.map(bodyOf).join(" ") },
        });
        await warnIfStillLetIn(context, host, shell);
      });
    }),
  );
  return { clusterName: cluster, ...nodeLog.outcome, dryRun };
}

async function runningState(workspace: Workspace, cluster: string): Promise<StackState> {
  return (await runningCluster(workspace, cluster)).state;
}

function readNewKey(context: Context, options: RotateSshKeyOptions): Promise<NewKey> {
  const { keyPath, key: text, passphrase: given } = options;
  const file = keyPath && resolveUserPath(process.cwd(), keyPath);
  if (!file === !text)
    throw new K3spanError("invalid-input", "Give the new private key, as a file or as text.");

  return withPassphrases(context, (passphrases) => {
    const passphrase = given ?? (file && passphrases[file]);
    if (file && !passphrase && isEncryptedKey(readIdentityFile(file).text))
      throw lockedKeyError(file);
    const ssh = withoutUndefined({ keyPath: file, key: text, passphrase });
    const { key = "", passphrase: kept } =
      checkSpec({ ssh }, process.cwd(), { partial: true }).ssh ?? {};
    const publicKey = publicKeyOf(key, kept);
    if (!publicKey)
      throw new K3spanError("invalid-input", "The new key cannot be read. Check its passphrase.");
    return Promise.resolve({ key, passphrase: kept, publicKey });
  });
}

/** Undefined for a worker that is away. The same call, repeated, takes it up. */
async function reach(
  context: Context,
  state: StackState,
  node: PlannedNode,
  nodeLog: NodeLog,
): Promise<Host | undefined> {
  const shell = NodeShell.of(context, state, node.name);
  const reason =
    node.role === "worker" && (await throttled(shell.connection.proxy, () => shell.silence()));
  if (reason) return void nodeLog.onSkipped({ node: node.name, reason });
  return {
    node,
    shell,
    run: followPlan(context, nodeLog, { node: node.name, action: "renew", steps, changes: [] }),
  };
}

function rotationOf(
  record: ClusterRecord,
  hosts: readonly Host[],
  { key, passphrase }: NewKey,
): KeyRotation {
  const distinct = (values: readonly (string | undefined)[]): string[] => [
    ...new Set(values.flatMap((it) => it ?? [])),
  ];
  const jumpHosts = hosts.flatMap(({ node, shell: { connection } }) =>
    [connection.host, record.memory.nodes[node.name]?.privateAddress ?? ""].map((host) =>
      jumpId(connection.user, host, connection.port),
    ),
  );
  const inUse = hosts.flatMap(
    ({
      shell: {
        connection: { proxy },
      },
    }) => (proxy ? jumpId(proxy.user, proxy.host, proxy.port) : []),
  );
  // After an update that failed, a host's Commands may have the new key while the record has the old.
  const recorded = hosts.map(({ node }) => record.memory.nodes[node.name]?.ssh ?? node.ssh);
  return withoutUndefined({
    key,
    passphrase,
    replaces: distinct(hosts.map(({ node }) => credentialId(node.ssh))),
    retired: distinct([
      ...hosts.map(publicKeyIn),
      ...recorded.map((it) => it.key && publicKeyOf(it.key, it.passphrase)),
    ]),
    nodes: hosts.map(({ node }) => node.name),
    jumpHosts: distinct(jumpHosts.filter((id) => inUse.includes(id))),
  });
}

/** Undefined for a login by password. */
function publicKeyIn({ node, shell: { connection } }: Host): string | undefined {
  const { privateKey, privateKeyPassword } = connection;
  return privateKey ? publicKeyOf(privateKey, privateKeyPassword) : node.ssh.agentKey;
}

function bodyOf(publicKey: string | undefined): string | undefined {
  return publicKey?.split(" ")[1];
}

/** With that key alone, and no password or agent to fall back on. */
function withKey(
  { session, node, connection }: NodeShell,
  { key, passphrase }: Partial<NewKey>,
): NodeShell {
  const { password, agentSocketPath, ...way } = connection;
  const env = { ...session.env, SSH_AUTH_SOCK: "" };
  return new NodeShell({ ...session, env }, node, {
    ...way,
    privateKey: key,
    privateKeyPassword: passphrase,
  });
}

/** @param shell with the new key, also for any jump host */
async function warnIfStillLetIn({ report }: Context, host: Host, shell: NodeShell): Promise<void> {
  const { privateKey: key, privateKeyPassword: passphrase } = host.shell.connection;
  if (!key || key === shell.connection.privateKey) return;
  const isLetIn = await withKey(shell, { key, passphrase })
    .awaitLogin(0)
    .then(
      () => true,
      () => false,
    );
  const step =
    "still lets the old key in, from somewhere else than ~/.ssh/authorized_keys. Remove it there.";
  if (isLetIn) report({ node: shell.node, step, state: "warning" });
}
