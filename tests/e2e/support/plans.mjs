// Holds what a command did against what its dry run said.
import assert from "node:assert/strict";

const progressLine = /^(?<title>.+?)(?:(?<started>…)|: (?:done|failed) after \d+s)$/gm;
const numberedStep = /^(?<node>\S+): (?<step>[a-z-]+, \d+ of \d+)…$/gm;

/** Every step that progress starts, it also ends. */
export function assertStepsEnd(stderr) {
  const lines = [...stderr.matchAll(progressLine)].map(({ groups }) => groups);
  const titles = (wanted) => lines.filter(wanted).map(({ title }) => title);
  assert.deepEqual(
    titles(({ started }) => !started).sort(),
    titles(({ started }) => started).sort(),
    `Progress did not end the steps that it started:\n${stderr}`,
  );
}

/** Lines such as `barn: drain, 2 of 4`, sorted. */
export function stepsStarted(stderr) {
  return [...stderr.matchAll(numberedStep)]
    .map(({ groups }) => `${groups.node}: ${groups.step}`)
    .sort();
}

/** The same lines, as a plan foretells them. */
export function stepsPlanned(plan) {
  return plan
    .flatMap(({ node, steps = [] }) =>
      steps.map((step, index) => `${node}: ${step}, ${index + 1} of ${steps.length}`),
    )
    .sort();
}

/** The nodes on which a plan stops, starts or restarts k3s. */
export function nodesDisturbed(plan) {
  const disturbs = ({ action, steps = [] }) =>
    ["uninstall", "delete-machine"].includes(action) ||
    steps.some((step) => ["stop", "start", "restart", "catch-up"].includes(step));
  return [...new Set(plan.filter(disturbs).map(({ node }) => node))].sort();
}

/** `planned` and `result` are what the dry run and the run printed with --json. */
export function assertRanAsPlanned(planned, result, stderr) {
  const outline = ({ plan, skipped }) => ({
    plan: plan.map(({ node, action, steps, release }) => ({ node, action, steps, release })),
    skipped: skipped.map(({ node }) => node),
  });
  assert.deepEqual(outline(result), outline(planned));
  assert.deepEqual(stepsStarted(stderr), stepsPlanned(planned.plan));
  assertStepsEnd(stderr);
}

/** Lines such as `barn upgrade`. */
export const actionsIn = ({ plan }) => plan.map(({ node, action }) => `${node} ${action}`);

export const skippedIn = ({ skipped }) => skipped.map(({ node }) => node);
