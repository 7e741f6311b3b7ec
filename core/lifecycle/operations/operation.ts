import type { NodeChange } from "../node-change";
import type { NodePlan, StepName } from "../node-plan";

/** One reason to touch a node. Several can hold at once, as for a worker that has been away. */
export interface NodeOperation {
  readonly action: NodePlan["action"];
  applies(change: NodeChange): boolean;
  /** `false` stands for a step that this node does not need. */
  steps(change: NodeChange): (StepName | false)[];
  /** Other operations' steps that this one makes needless or impossible. */
  readonly supersedes?: readonly StepName[];
}
