// The fields of Kubernetes' objects that the autoscaler reads.
import type { LabelSelector, Labels, Requirement } from "../kube/selectors";

export type Quantities = Readonly<Record<string, string>>;

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly ownerReferences?: readonly { readonly kind: string; readonly controller?: boolean }[];
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
}

export interface Taint {
  readonly key: string;
  readonly value?: string | undefined;
  readonly effect: string;
}

export interface Toleration extends Partial<Taint> {
  readonly operator?: string;
}

export interface NodeTerm {
  readonly matchExpressions?: readonly Requirement[];
  readonly matchFields?: readonly Requirement[];
}

export interface AffinityTerm {
  readonly topologyKey: string;
  readonly labelSelector?: LabelSelector;
  readonly namespaces?: readonly string[];
  readonly namespaceSelector?: LabelSelector;
}

interface Required<Rule> {
  readonly requiredDuringSchedulingIgnoredDuringExecution?: Rule;
}

export interface Container {
  readonly restartPolicy?: string;
  readonly resources?: { readonly requests?: Quantities; readonly limits?: Quantities };
  readonly ports?: readonly {
    readonly containerPort: number;
    readonly hostPort?: number;
    readonly protocol?: string;
  }[];
}

export interface PodSpec {
  readonly nodeName?: string;
  readonly priority?: number;
  readonly hostNetwork?: boolean;
  readonly containers: readonly Container[];
  readonly initContainers?: readonly Container[];
  readonly resources?: Container["resources"];
  readonly overhead?: Quantities;
  readonly nodeSelector?: Labels;
  readonly tolerations?: readonly Toleration[];
  readonly affinity?: {
    readonly nodeAffinity?: Required<{ readonly nodeSelectorTerms: readonly NodeTerm[] }>;
    readonly podAffinity?: Required<readonly AffinityTerm[]>;
    readonly podAntiAffinity?: Required<readonly AffinityTerm[]>;
  };
  readonly topologySpreadConstraints?: readonly (AffinityTerm & {
    readonly whenUnsatisfiable: string;
  })[];
  readonly volumes?: readonly {
    readonly name: string;
    readonly hostPath?: object;
    readonly emptyDir?: { readonly medium?: string };
    readonly ephemeral?: object;
    readonly persistentVolumeClaim?: { readonly claimName: string };
  }[];
}

export interface ApiPod {
  readonly metadata: Metadata;
  readonly spec: PodSpec;
  readonly status?: {
    readonly nominatedNodeName?: string;
    readonly conditions?: readonly Condition[];
  };
}

export interface ApiNode {
  readonly metadata: Metadata;
  readonly spec?: { readonly unschedulable?: boolean; readonly taints?: readonly Taint[] };
  readonly status?: {
    readonly allocatable?: Quantities;
    readonly conditions?: readonly Condition[];
  };
}

export interface ApiDaemonSet {
  readonly metadata: Metadata;
  readonly spec: {
    readonly template: { readonly metadata?: Partial<Metadata>; readonly spec: PodSpec };
  };
}

export interface ApiBudget {
  readonly metadata: Metadata;
  readonly spec: { readonly selector?: LabelSelector };
  readonly status?: { readonly disruptionsAllowed?: number };
}
