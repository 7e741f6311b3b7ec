// A cluster with pools for the autoscaler's tests: Kubernetes' objects as its API gives them, and a stack.
import { K3spanError } from "../../../dist/core/errors.js";
import { Announcer } from "../../../dist/core/pools/announcer.js";
import { Controller } from "../../../dist/core/pools/controller.js";
import { decide } from "../../../dist/core/pools/decide.js";
import { Inquiries } from "../../../dist/core/pools/inquiries.js";
import { decodeMemory } from "../../../dist/core/pools/memory.js";
import { poolStates } from "../../../dist/core/pools/provider.js";
import { takeSnapshot } from "../../../dist/core/pools/snapshot.js";
import { blueprintOf } from "../../../dist/core/pools/templates.js";
import { poolsOf } from "../../../dist/core/spec/pools.js";
import { specSchema } from "../../../dist/core/spec/schema.js";

export const minutes = (count) => count * 60_000;
export const START = Date.parse("2030-01-01T00:00:00Z");

export const onAws = (more) => ({
  cloud: "aws",
  region: "eu-west-2",
  instanceType: "t3.large",
  max: 10,
  cpu: 4,
  memory: "8Gi",
  ...more,
});

export const container = (cpu, memory = "0", more) => ({
  resources: { requests: { cpu: String(cpu), memory, ...more } },
});

/** It waits, unless it is `on` a node. A ReplicaSet owns it, unless `owner` says otherwise. */
export function pod(
  name,
  cpu,
  { on, memory, owner = "ReplicaSet", metadata, message, ...spec } = {},
) {
  const refusal = { type: "PodScheduled", status: "False", reason: "Unschedulable", message };
  return {
    metadata: {
      ...{ name, namespace: "default", uid: `uid-${name}` },
      creationTimestamp: new Date(START).toISOString(),
      ownerReferences: owner ? [{ kind: owner, controller: true }] : [],
      ...metadata,
    },
    spec: { nodeName: on, containers: [container(cpu, memory)], ...spec },
    status: { conditions: on ? [] : [refusal] },
  };
}

export function node(
  name,
  { cpu = 4, memory = "8Gi", ready = true, labels, annotations, allocatable, ...spec } = {},
) {
  return {
    metadata: { name, labels: { "kubernetes.io/hostname": name, ...labels }, annotations },
    spec,
    status: {
      allocatable: { cpu: String(cpu), memory, pods: "110", ...allocatable },
      conditions: [{ type: "Ready", status: ready ? "True" : "Unknown" }],
    },
  };
}

export const localVolume = (claim, on) => ({
  metadata: { name: `pv-${claim}` },
  spec: {
    claimRef: { namespace: "default", name: claim },
    nodeAffinity: {
      required: {
        nodeSelectorTerms: [
          { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [on] }] },
        ],
      },
    },
  },
  status: { phase: "Bound" },
});

export class World {
  now = START;
  nodes = [];
  pods = [];
  daemonsets = [];
  poddisruptionbudgets = [];
  persistentvolumes = [];
  /** By name: "running" or "unfinished". Each has a machine. */
  members = new Map();
  memory = decodeMemory();
  vanished = new Set();
  silent = new Set();
  /** What has happened. */
  updates = [];
  decisions = [];
  events = [];
  /** Is called before each effect and each read with its name, and may throw. */
  before = () => {};

  constructor(pools, more) {
    this.spec = specSchema.parse({ pools, ...more });
  }

  /** Adds a running member with its Node. */
  join(name, keys) {
    this.members.set(name, "running");
    const pool = poolsOf(this.spec).find((it) => it.ownsName(name));
    const { cpu, memory } = pool.spec;
    this.nodes = this.nodes.filter((it) => it.metadata.name !== name);
    this.nodes.push(node(name, { cpu, memory, labels: pool.member(name).labels, ...keys }));
    return this;
  }

  with(...pods) {
    this.pods.push(...pods);
    return this;
  }

  snapshot() {
    const listEach = async (path, reduce) => this[path.split("/").at(-1)].map(reduce);
    return takeSnapshot({ listEach }, [...this.members.keys()]);
  }

  async situation() {
    const { now, memory, vanished, silent } = this;
    const [pools, cluster] = [poolStates(this.#stack()), await this.snapshot()];
    return { now, memory, vanished, silent, pools, cluster, scaleDownAfter: minutes(10) };
  }

  /** One decision, after `later` milliseconds. Nothing is done, but it is remembered. */
  async decide(later = 0) {
    this.now += later;
    const outcome = decide(await this.situation());
    this.memory = outcome.memory;
    const names = outcome.action?.members.map((it) => it.node) ?? [];
    return { ...outcome, names, summary: [outcome.action?.kind, ...names].join(" ") };
  }

  /** As a new process would have it. */
  controller(options) {
    const clock = () => this.now;
    return new Controller({
      readPools: this.#step("read the pools", () => this.#stack()),
      kubernetes: this.#kubernetes(),
      announcer: new Announcer((it) => this.decisions.push(it), clock),
      inquiries: new Inquiries(() => {}),
      ...{ clock, scaleDownAfter: minutes(10), dryRun: false, ...options },
    });
  }

  /** Gives the updates of one pass. */
  async pass(later = 0, controller = this.controller()) {
    this.now += later;
    const earlier = this.updates.length;
    await controller.pass();
    return this.updates.slice(earlier);
  }

  /** Makes every update that adds one of these fail, as a cloud without stock does. */
  refuse(pattern) {
    this.before = (step, name) => {
      if (step === "join" && pattern.test(name))
        throw new K3spanError(
          "update-failed",
          `k3s-${name}/instance: InsufficientInstanceCapacity`,
        );
    };
  }

  #step(name, work) {
    return async (...args) => {
      this.before(name, ...args);
      return work(...args);
    };
  }

  #deleteNode(name) {
    this.nodes = this.nodes.filter((it) => it.metadata.name !== name);
    this.pods = this.pods.filter((it) => it.spec.nodeName !== name);
  }

  #kubernetes() {
    return {
      snapshot: this.#step("list", () => this.snapshot()),
      recall: this.#step("recall", () => decodeMemory(JSON.stringify(this.memory))),
      remember: this.#step("remember", (memory) => (this.memory = memory)),
      deleteNode: this.#step("delete the Node", (name) => this.#deleteNode(name)),
      tell: async (pod, reason, message) => this.events.push({ pod: pod.name, reason, message }),
      setCordon: this.#step("cordon", (name, isCordoned) => {
        const { metadata, spec } = this.nodes.find((it) => it.metadata.name === name);
        metadata.annotations = isCordoned ? { "k3span.io/drained": "autoscaler" } : {};
        spec.unschedulable = isCordoned;
      }),
    };
  }

  #stack() {
    const members = new Map(this.members);
    const pools = poolsOf(this.spec);
    const namesIn = (name) => pools.find((it) => it.name === name).among([...members.keys()]);
    return {
      unfinishedWork: this.unfinishedWork,
      groups: () =>
        pools.map((pool) => ({
          ...{ name: pool.name, min: pool.min, max: pool.max, priority: pool.priority },
          vacancies: pool.vacancies(namesIn(pool.name)),
          blueprint: blueprintOf(pool, this.spec),
        })),
      size: (pool) => namesIn(pool).length,
      instances: (pool) => namesIn(pool).map((name) => ({ name, state: members.get(name) })),
      refuseIfLocked: this.#step("lock", () => {}),
      vanished: this.#step("ask the clouds", (names) =>
        names.filter((it) => this.vanished.has(it)),
      ),
      silent: async (names) => names.filter((it) => this.silent.has(it)),
      machineSizes: this.#step("ask for sizes", () => this.sizes ?? {}),
      // In the order of a real update, so that a kill between two steps leaves what a real one would.
      increase: async (names) => {
        this.updates.push(`add ${names.join(" ")}`);
        for (const name of names) {
          this.before("make a machine", name);
          this.members.set(name, "unfinished");
        }
        for (const name of names) {
          this.before("join", name);
          this.join(name, this.newNodes).members.set(name, "unfinished");
        }
        this.before("record");
        for (const name of names) this.members.set(name, "running");
      },
      delete: async (names, lostVolumes) => {
        this.updates.push(`remove ${[...names, ...lostVolumes].join(" ")}`);
        for (const name of names) {
          this.before("drain", name);
          this.#deleteNode(name);
        }
        this.before("record");
        for (const name of names) this.members.set(name, "unfinished");
        for (const name of names) {
          this.before("delete a machine", name);
          this.members.delete(name);
          this.vanished.delete(name);
        }
      },
    };
  }
}
