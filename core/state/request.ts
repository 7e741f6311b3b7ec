// How the wrapper tells the program what to do. It passes a change and never a whole spec, so
// that the program can merge it under the stack's lock and racing callers lose nothing.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Adoption } from "./adoption";
import type { KeyRotation } from "./key-rotations";
import type { Operation } from "./operation";
import type { MachineType } from "../clouds/machine-size";
import type { LooseResource } from "../clouds/orphans";
import type { ErrorCode } from "../errors";
import type { WorkloadSet } from "../manifests/workload-set";
import type { Passphrases } from "../ssh/identity-files";
import type { Spec } from "../spec/schema";

/** Names the file that holds the request; a request has secrets, and may be large. */
export const requestVariable = "K3SPAN_REQUEST";
const keyVariable = "K3SPAN_REQUEST_KEY";
const cipher = "aes-256-ctr";
const nonceLength = 16;

/** The ids of objects whose data may go, or true for all. */
export type Consent = boolean | readonly string[] | undefined;

export interface NodeChange {
  readonly operation?: Operation | undefined;
  /** With `operation`, which takes their place in the journal: those that are unfinished there. */
  readonly unfinishedOperations?: readonly Operation[] | undefined;
  /** Delete the pods that a drain cannot evict. */
  readonly force?: boolean | undefined;
  /** New nodes, with the cluster's settings if they found it. */
  readonly add?: Spec;
  /** Whether `add` may give an added node other settings. */
  readonly update?: boolean | undefined;
  readonly remove?: readonly string[];
  /** For a change of pools' members: the `poolsDigest` of the record that it was worked out from. */
  readonly poolsSeen?: string | undefined;
  /** Added nodes that may be removed from now on. */
  readonly unprotect?: readonly string[] | undefined;
  /** Gives resources to the nodes that the record has just adopted. */
  readonly finishesAdoption?: boolean | undefined;
  /** A key that its hosts have been seen to let in. */
  readonly keyRotation?: KeyRotation | undefined;
  /** In the place of the file's, for this update alone. */
  readonly allowDataLoss?: Consent;
}

/** Work on hosts that changes no resource. The program does it all the same, since it has the lock. */
export interface HostTask {
  readonly action: "begin-maintenance" | "end-maintenance" | "patch";
  /** None stands for all. */
  readonly nodes: readonly string[];
  readonly rebootOnly?: boolean | undefined;
  /** Delete the pods that a drain cannot evict. */
  readonly force?: boolean | undefined;
}

export type Request = Work & {
  /** Saves a new cluster's id, tokens and incoming hosts and no more, ahead of an update without checkpoints. */
  readonly identityOnly?: boolean;
};

export type RequestOf<Kind> = Extract<Request, { kind: Kind }>;

type Work =
  | {
      readonly kind: "up";
      readonly projectDir: string;
      readonly passphrases?: Passphrases | undefined;
      readonly force?: boolean | undefined;
      /** In the place of the file's, for this update alone. */
      readonly allowDataLoss?: WorkloadSet["allowDataLoss"] | undefined;
    }
  | (NodeChange & {
      readonly kind: "nodes";
      /** Whether the update is limited to these nodes, so that other workers need no mention. */
      readonly targeted: boolean;
      /** Nodes that other calls left half added or half removed. */
      readonly unfinished: readonly string[];
    })
  | {
      readonly kind: "manifests";
      readonly cluster: string;
      readonly set: string;
      readonly workloads: WorkloadSet;
      readonly lastReleases: readonly string[];
      readonly receipt: SetReceipt;
    }
  | {
      /** Changes the stack's note of incoming hosts, and nothing else. */
      readonly kind: "incoming-hosts";
      readonly add?: Spec["nodes"];
      readonly cleared?: readonly string[];
    }
  | { readonly kind: "empty-set"; readonly cluster: string }
  | { readonly kind: "hosts"; readonly task: HostTask }
  | { readonly kind: "adopt"; readonly adoption: Adoption }
  | { readonly kind: "machine-sizes"; readonly types: Readonly<Record<string, MachineType>> }
  | { readonly kind: "orphans"; readonly orphans: readonly LooseResource[] }
  | { readonly kind: "create"; readonly resources: readonly LooseResource[] };

/** What a set's stack stores as its output `applied`, once an update has gone through. */
export interface SetReceipt {
  /** Of the objects and the kubeconfig. */
  readonly digest: string;
  /** Tells this update from any other that has begun. */
  readonly run: string;
}

export const setOutput = "applied";

/** Its key is only ever in memory, so what a killed caller leaves behind gives nothing away. */
export class RequestFile {
  private readonly key = randomBytes(32);

  constructor(readonly file: string) {}

  /** What the program needs to read it. */
  get env(): Record<string, string> {
    return { [requestVariable]: this.file, [keyVariable]: this.key.toString("hex") };
  }

  write(request: Request): void {
    const nonce = randomBytes(nonceLength);
    const sealed = createCipheriv(cipher, this.key, nonce).update(JSON.stringify(request));
    writeFileSync(this.file, Buffer.concat([nonce, sealed]), { mode: 0o600 });
  }
}

/** Undefined under plain `pulumi`. */
export function readRequest(env: NodeJS.ProcessEnv): Request | undefined {
  const { [requestVariable]: file, [keyVariable]: key = "" } = env;
  if (!file) return undefined;
  const bytes = readFileSync(file);
  const nonce = bytes.subarray(0, nonceLength);
  const decipher = createDecipheriv(cipher, Buffer.from(key, "hex"), nonce);
  return JSON.parse(decipher.update(bytes.subarray(nonceLength)).toString()) as Request;
}

/** Hands back the code of the program's error, which the engine's output would lose. */
export function writeFailureCode(requestFile: string, code: ErrorCode): void {
  writeFileSync(`${requestFile}.failure`, code);
}

export function readFailureCode(requestFile: string): ErrorCode | undefined {
  const file = `${requestFile}.failure`;
  return existsSync(file) ? (readFileSync(file, "utf8") as ErrorCode) : undefined;
}
