import { stripVTControlCharacters } from "node:util";
import type { DiagnosticEvent, EngineEvent, StepEventMetadata } from "@pulumi/pulumi/automation";
import { type ErrorCode, K3spanError } from "../../core/errors";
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
import { type Action, inOrder, type PlannedStep } from "../plan";
import { type Change, changeOfStep, type Changes, grouped, type ObjectChanges } from "./changes";
import { ObjectLog } from "./object-log";
import { stackType } from "./state";

const nodeSteps: Readonly<Record<string, Partial<Record<Change, string>>>> = {
  host: {
    created: "installing k3s",
    changed: "checking the installation",
    deleted: "uninstalling k3s",
  },
  service: { created: "starting k3s", changed: "applying its config" },
  access: { created: "fetching the kubeconfig", changed: "fetching the kubeconfig" },
};

/** What a step on a part of a node amounts to. `machine` is its component, and `cloud` anything in that. */
const actions: Readonly<Record<string, Action>> = {
  "create machine": "make-machine",
  "delete machine": "delete-machine",
  "update cloud": "change-machine",
  "replace host": "replace-machine",
  "create host": "install",
  "create service": "install",
  "update service": "reconfigure",
  "delete service": "drain",
  "delete host": "uninstall",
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
  /** The roster runs there, so its SSH failures are that node's. */
  private master: string | undefined;
  private readonly steps: PlannedStep[] = [];
  private readonly nodeChanges = new Map<string, Change>();
  private readonly objectLog = new ObjectLog();

  constructor(
    private readonly report: (progress: Progress) => void,
    private readonly dryRun: boolean,
  ) {}

  get nodes(): Changes {
    return grouped(this.nodeChanges);
  }

  get plan(): PlannedStep[] {
    const isMoot = ({ node, action }: PlannedStep): boolean =>
      action === "uninstall" &&
      this.steps.some((it) => it.node === node && it.action === "delete-machine");
    return inOrder(this.steps.filter((step) => !isMoot(step)));
  }

  get objects(): ObjectChanges {
    return this.objectLog.changes;
  }

  readonly onEvent = (event: EngineEvent): void => {
    if (event.resourcePreEvent) this.onStep(event.resourcePreEvent.metadata, "started");
    if (event.resOutputsEvent) this.onOutputs(event.resOutputsEvent.metadata);
    if (event.resOpFailedEvent) this.onStep(event.resOpFailedEvent.metadata, "failed");
    if (event.diagnosticEvent) this.onDiagnostic(event.diagnosticEvent);
  };

  private onOutputs(step: StepEventMetadata): void {
    if (step.type === stackType) {
      const { masterIp, apiEndpoint, k3sVersion, nodes } = (step.new?.outputs ??
        {}) as ClusterOutputs;
      this.outputs = { masterIp, apiEndpoint, k3sVersion, nodes };
    }
    if (step.op === "delete" || !step.new) this.missing.push(step.urn);
    this.onStep(step, "done");
  }

  private onStep(event: StepEventMetadata, state: Progress["state"]): void {
    const { op, urn, type } = event;
    const object = objectOfUrn(urn);
    if (object) return this.objectLog.onStep(object, event);
    if (type === resourceTypes.workloads && op !== "refresh" && !this.dryRun) {
      const verb = op === "delete" ? "removing" : "applying";
      return this.report({ step: `${verb} the workloads`, state });
    }
    if (type === nodeTypes.master) this.master = nodeOfUrn(urn);
    if (op === "delete" && state === "failed") this.undeleted.push(urn);
    const change = changeOfStep[op];
    if (!change) return;
    const node = nodeOfUrn(urn);
    const isCommand = type === hostCommandType;
    if (node && isCommand && !this.nodeChanges.has(node)) this.nodeChanges.set(node, change);
    const part = urn.slice(urn.lastIndexOf("/") + 1);
    const inMachine = urn.includes(`${resourceTypes.machine}$`);
    const kind = type === resourceTypes.machine ? "machine" : inMachine ? "cloud" : part;
    const action = actions[`${op} ${kind}`];
    if (node && action && state === "started") this.steps.push({ node, action });
    if (this.dryRun) return;

    const rosterStep = isCommand && urn.includes(resourceTypes.roster) && change !== "deleted";
    const step = rosterStep
      ? "waiting for new nodes to be Ready, and retiring those that leave"
      : node && (inMachine ? `${machineVerbs[change]} its ${part}` : nodeSteps[part]?.[change]);
    if (step) this.report({ node, step, state });
  }

  private onDiagnostic({ urn = "", severity, message }: DiagnosticEvent): void {
    const text = stripVTControlCharacters(message)
      .replace(/<\{%.*?%\}>/g, "")
      .replace(/^error serializing property "\w+": /, "")
      .trim();
    const node = nodeOfUrn(urn);
    // Pulumi repeats this one for ever; the operations know which of these matter.
    if (text.includes("pending operations from previous deployment")) return;
    if (severity === "info") this.objectLog.onNote(text);
    if (severity === "warning") this.report({ node, step: text, state: "warning" });
    if (severity !== "error" || /^(update|preview) failed$/.test(text)) return;
    const host =
      node ?? (urn.includes(resourceTypes.roster) ? (this.master ?? "master") : undefined);
    const subject = host ? `node ${host}` : objectOfUrn(urn);
    this.failures.push(subject ? explainFailure(subject, text) : text);
  }
}
