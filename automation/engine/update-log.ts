import { stripVTControlCharacters } from "node:util";
import type { DiagnosticEvent, EngineEvent, StepEventMetadata } from "@pulumi/pulumi/automation";
import { isOff } from "../../core/clouds/power";
import { type ErrorCode, K3spanError } from "../../core/errors";
import { decodeEvent, type LifecycleEvent, marker } from "../../core/lifecycle/events";
import { explainFailure } from "../../core/ssh/advice";
import {
  hostCommandType,
  nodeOfUrn,
  nodeTypes,
  objectOfUrn,
  resourceTypes,
} from "../../core/state/names";
import type { ClusterOutputs } from "../../core/state/outputs";
import type { Progress } from "../context";
import { type Change, changeOfStep, type ObjectChanges } from "./changes";
import { NodeLog } from "./node-log";
import { ObjectLog } from "./object-log";
import { stackType, type StoredResource } from "./state";
import { incomingOutput } from "../../core/state/incoming-hosts";

/** What no plan has a step for. The program tells of all other steps. */
const nodeSteps: Readonly<Record<string, Partial<Record<Change, string>>>> = {
  host: { deleted: "uninstalling k3s" },
  tailnet: { deleted: "leaving the tailnet" },
  access: { created: "fetching the kubeconfig", changed: "fetching the kubeconfig" },
};

const machineVerbs: Readonly<Record<Change, string>> = {
  created: "making",
  changed: "changing",
  deleted: "deleting",
};

export class UpdateFailure extends K3spanError {
  /** @param undeleted the URNs of the resources whose deletion failed */
  constructor(
    code: ErrorCode,
    message: string,
    readonly undeleted: readonly string[],
    readonly uncreated: readonly StoredResource[] = [],
  ) {
    super(code, message);
  }
}

/** Follows one update's engine events: reports progress, and gathers changes and failures. */
export class UpdateLog {
  readonly failures: string[] = [];
  readonly undeleted: string[] = [];
  /** The stack's outputs after the update, without the secret ones. */
  outputs: Partial<ClusterOutputs> = {};
  /** The resources that a refresh did not find. */
  readonly missing: string[] = [];
  /** The machines that a refresh found off. */
  readonly off: string[] = [];
  /** The resources whose creation failed. */
  readonly uncreated: StoredResource[] = [];
  /** The roster runs there, so its SSH failures are that node's. */
  private master: string | undefined;
  private readonly objectLog = new ObjectLog();
  /** The steps that have started and not ended, by node and name. */
  private readonly running = new Map<string, Progress>();

  constructor(
    private readonly report: (progress: Progress) => void,
    private readonly dryRun: boolean,
    private readonly nodeLog: NodeLog = new NodeLog(),
  ) {}

  get objects(): ObjectChanges {
    return this.objectLog.changes;
  }

  readonly onEvent = (event: EngineEvent): void => {
    if (event.resourcePreEvent) this.onStep(event.resourcePreEvent.metadata, "started");
    if (event.resOutputsEvent) this.onOutputs(event.resOutputsEvent.metadata);
    if (event.resOpFailedEvent) this.onStep(event.resOpFailedEvent.metadata, "failed");
    if (event.diagnosticEvent) this.onDiagnostic(event.diagnosticEvent);
  };

  /** Ends the steps of which the engine never told the end, as when it was killed. */
  close(state: "done" | "failed"): void {
    for (const step of [...this.running.values()]) this.progress({ ...step, state });
  }

  private progress(progress: Progress): void {
    const key = `${progress.node} ${progress.step}`;
    const isStart = progress.state === "started";
    // Each start gets one end, and nothing ends that has not started.
    if (this.dryRun || this.running.has(key) === isStart) return;
    if (isStart) this.running.set(key, progress);
    else this.running.delete(key);
    this.report(progress);
  }

  private onOutputs(step: StepEventMetadata): void {
    if (step.type === stackType) {
      const { masterIp, apiEndpoint, k3sVersion, nodes } = (step.new?.outputs ??
        {}) as ClusterOutputs;
      this.outputs = { masterIp, apiEndpoint, k3sVersion, nodes };
    }
    if (step.op === "delete" || !step.new) this.missing.push(step.urn);
    else if (isOff(step.type, step.new.outputs)) this.off.push(step.urn);
    this.onStep(step, "done");
  }

  private onStep(event: StepEventMetadata, state: Progress["state"]): void {
    const { op, urn, type } = event;
    const object = objectOfUrn(urn);
    if (object) return this.objectLog.onStep(object, event);
    if (type === resourceTypes.workloads && op !== "refresh") {
      const verb = op === "delete" ? "removing" : "applying";
      return this.progress({ step: `${verb} the workloads`, state });
    }
    if (type === nodeTypes.master) this.master = nodeOfUrn(urn);
    if (op === "delete" && state === "failed") this.undeleted.push(urn);
    if (op.startsWith("create") && state === "failed")
      this.uncreated.push({ urn, type, provider: event.provider, inputs: event.new?.inputs });
    const change = changeOfStep[op];
    if (!change) return;
    if (state === "started") this.nodeLog.onStep(event);

    const node = nodeOfUrn(urn);
    const part = urn.slice(urn.lastIndexOf("/") + 1);
    const inMachine = urn.includes(`${resourceTypes.machine}$`);
    const rosterStep =
      type === hostCommandType && urn.includes(resourceTypes.roster) && change !== "deleted";
    const step = rosterStep
      ? "waiting for new nodes to be Ready, and retiring those that leave"
      : node && (inMachine ? `${machineVerbs[change]} its ${part}` : nodeSteps[part]?.[change]);
    if (step) this.progress({ node, step, state });
  }

  private onDiagnostic({ urn = "", severity, message }: DiagnosticEvent): void {
    if (message.startsWith(marker)) return this.onLifecycleEvent(message);
    const text = stripVTControlCharacters(message)
      .replace(/<\{%.*?%\}>/g, "")
      .replace(/^error serializing property "\w+": /, "")
      .replace(/\b(before|after) hook "[^"]*" failed: /g, "")
      .trim();
    const node = nodeOfUrn(urn);
    // Pulumi repeats this one for ever; the operations know which of these matter.
    if (text.includes("pending operations from previous deployment")) return;
    // An output of k3span's own, which is meant to go once its hosts have come up.
    if (text.startsWith(`Undefined value (${incomingOutput})`)) return;
    if (severity === "info") this.objectLog.onNote(text);
    if (severity === "warning") this.report({ node, step: text, state: "warning" });
    if (severity !== "error" || /^(update|preview) failed$/.test(text)) return;
    const host =
      node ?? (urn.includes(resourceTypes.roster) ? (this.master ?? "master") : undefined);
    const subject = host ? `node ${host}` : objectOfUrn(urn);
    // A hook's own error has been explained already, and names its node.
    const isExplained = / hook "[^"]*" failed: /.test(message) && /^node \S+: /m.test(text);
    this.failures.push(subject && !isExplained ? explainFailure(subject, text) : text);
  }

  private onLifecycleEvent(message: string): void {
    let event: LifecycleEvent | undefined;
    try {
      event = decodeEvent(message);
    } catch {
      // The engine has masked a secret that looks like a piece of JSON.
      const step = "Pulumi hid part of a node's plan as a secret, so the plan may be incomplete.";
      return this.report({ step, state: "warning" });
    }
    if (event?.kind === "plan") this.nodeLog.onPlan(event.plan);
    if (event?.kind === "skipped") this.nodeLog.onSkipped(event);
    if (event?.kind === "step")
      this.progress({ node: event.node, step: event.step, state: event.state });
  }
}
