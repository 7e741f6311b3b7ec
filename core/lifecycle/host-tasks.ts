// `drain`, `uncordon` and `patch`: plans whose steps change no resource.
import pLimit from "p-limit";
import { K3spanError } from "../errors";
import { installData } from "../host/node-data";
import { RemoteShell } from "../host/runner";
import { scriptResult } from "../host/script";
import { pollUntil } from "../kube/poll";
import { defaults, type PlannedNode, plannedNodes } from "../spec/plan";
import type { HostTask } from "../state/request";
import { blockingBudgets } from "./budgets";
import type { LifecycleEvent } from "./events";
import { awaitReboot } from "./host-fixes";
import { hostSettingsOf } from "./host-settings";
import type { NodePlan, StepName } from "./node-plan";
import { PlanRun } from "./plan-run";
import { laneCount } from "./rollout";
import { firstLive, Servers } from "./servers";
import { NodeShells } from "./shells";

export interface TaskOptions {
  readonly isPreview: boolean;
  readonly report: (event: LifecycleEvent) => void;
}

function planTask({ action, rebootOnly }: HostTask, node: string): NodePlan {
  const work: StepName[] = rebootOnly ? ["reboot"] : ["update-packages", "reboot-if-needed"];
  const steps: Record<HostTask["action"], StepName[]> = {
    "begin-maintenance": ["drain"],
    "end-maintenance": ["uncordon"],
    patch: ["drain", ...work, "wait-ready", "uncordon"],
  };
  return { node, action, steps: steps[action], changes: [] };
}

/** Servers one at a time, and then workers, `maxUnavailable` at a time. After a failure, no other node begins. */
export async function runHostTask(
  shells: NodeShells,
  task: HostTask,
  options: TaskOptions,
): Promise<void> {
  const all = plannedNodes(shells.spec);
  const nodes = all.filter(({ name }) => task.nodes.length === 0 || task.nodes.includes(name));
  const isWorker = ({ role }: PlannedNode): boolean => role === "worker";
  const runner = new TaskRunner(shells, task, options);
  for (const server of nodes.filter((node) => !isWorker(node))) await runner.take(server);

  const { maxUnavailable = defaults.maxUnavailable } = shells.spec;
  const lanes = pLimit(
    options.isPreview ? 32 : laneCount(maxUnavailable, all.filter(isWorker).length),
  );
  const failures: unknown[] = [];
  const take = async (worker: PlannedNode): Promise<void> => {
    if (failures.length === 0) await runner.take(worker).catch((error) => failures.push(error));
  };
  await Promise.all(nodes.filter(isWorker).map((worker) => lanes(take, worker)));
  if (failures.length > 0) throw failures[0];
}

class TaskRunner {
  private readonly servers: Servers;
  private previewServer: Promise<RemoteShell> | undefined;

  constructor(
    private readonly shells: NodeShells,
    private readonly task: HostTask,
    private readonly options: TaskOptions,
  ) {
    this.servers = new Servers(shells);
    const foreign = shells.ofForeignServer();
    if (foreign) this.servers.add(foreign.node, () => Promise.resolve(foreign));
  }

  async take(node: PlannedNode): Promise<void> {
    const { task, options } = this;
    const steps =
      task.action === "patch" ? await this.patchSteps(node) : this.maintenanceSteps(node);
    if (!steps) return;

    const plan = planTask(task, node.name);
    const run = new PlanRun(options.report);
    if (options.isPreview) return run.adopt(await this.withBudgets(plan));
    run.adopt(plan);
    await run.run(plan.steps, async (step) => steps[step]?.());
  }

  private async withBudgets(plan: NodePlan): Promise<NodePlan> {
    if (this.task.force || !plan.steps.includes("drain")) return plan;
    const server = await (this.previewServer ??= this.servers.live());
    return { ...plan, budgets: await blockingBudgets(server, plan.node) };
  }

  private maintenanceSteps({ name }: PlannedNode): Steps {
    const { action, force = false } = this.task;
    const step = (): Promise<void> =>
      this.servers.run(action, { target: name, force, returns: true });
    return { drain: step, uncordon: step };
  }

  /** Undefined for a node that is left alone. */
  private async patchSteps(node: PlannedNode): Promise<Steps | undefined> {
    const { shells, servers } = this;
    const { nodes: named, rebootOnly, force = false } = this.task;
    const { name: target, role } = node;
    const host = await shells.of(
      node,
      installData(hostSettingsOf(node, shells.spec, shells.memory)),
    );
    const look = (): Promise<string> => host.run("packages", "look", { timeLimit: 120 });
    const needsReboot = (stdout: string): boolean =>
      scriptResult(stdout, "needs_reboot") !== undefined;

    const reason = role === "worker" && named.length === 0 && (await host.silence());
    if (reason) return void this.options.report({ kind: "skipped", node: target, reason });
    const seen = await look();
    if (rebootOnly && named.length === 0 && !needsReboot(seen)) return undefined;

    const version = scriptResult(seen, "version");
    const back = { waitSeconds: Number(host.data.ready_limit) };
    let boot: string | undefined;
    const reboot = async (): Promise<void> => {
      boot = await awaitReboot(host, await host.run("packages", "reboot"));
    };
    return {
      drain: () => servers.run("drain", { target, force, returns: true, version: "" }),
      "update-packages": () =>
        host.run("packages", "update", { data: { time_limit: updateLimit }, timeLimit: 0 }),
      reboot,
      "reboot-if-needed": async () => needsReboot(await look()) && reboot(),
      async "wait-ready"() {
        await servers.run("await", { target, version, boot }, back);
        if (role !== "worker") await awaitVote(host, back.waitSeconds);
      },
      uncordon: () => servers.run("resume", { target, version }, back),
    };
  }
}

type Steps = Partial<Record<StepName, () => Promise<unknown>>>;

/** Seconds. A host that has not been updated for a year has much to fetch. */
const updateLimit = 3600;

/** A server's own API is ready only while its member of etcd votes. */
async function awaitVote(server: RemoteShell, seconds: number): Promise<void> {
  let failure: string | undefined;
  await pollUntil(seconds, async () => {
    const { down } = await firstLive([{ name: server.node }], () => server);
    return (failure = down[0]?.reason);
  });
  if (failure)
    throw new K3spanError(
      "update-failed",
      `${failure}\nIt stays cordoned, and no other node was begun.`,
    );
}
