// The limits that end a template which runs away.
import { inMebibytes } from "../../text-file";
import { limits } from "../limits";

/** What costs about as much time as one statement. */
const itemsPerStep = 50;
const charactersPerStep = 5000;

const tooManySteps = `the template takes over ${limits.templateSteps} steps`;

export class Meter {
  private steps = 0;

  step(count = 1): void {
    this.steps += count;
    if (this.steps > limits.templateSteps) throw new Error(tooManySteps);
  }

  /** Counts the work on a value that a filter, a method or an operator took or made. */
  charge<T>(value: T): T {
    if (typeof value === "string") this.step(checkTextLength(value.length) / charactersPerStep);
    else if (Array.isArray(value)) this.step(value.length / itemsPerStep);
    else if (value instanceof Map) this.step(value.size / itemsPerStep);
    return value;
  }
}

export function checkTextLength(length: number): number {
  if (length <= limits.bytes) return length;
  throw new Error(`the template makes over ${inMebibytes(limits.bytes)} of text`);
}

/** For a list that is yet to be made, at a step an item. */
export function checkListLength(length: number): number {
  if (length <= limits.templateSteps) return length;
  throw new Error(tooManySteps);
}
