// Two test files run at once, each in a lab that all of its tests share.
import { prepare, removeLab, startLab } from "../../lab/index.mjs";

const workerIds = ["0", "1"];
const labName = (workerId) =>
  [process.env.K3SPAN_LAB_NAME ?? "e2e", workerId].filter(Boolean).join("-");

let starting;

export function sharedLab() {
  return (starting ??= startLab({ hosts: 6, name: labName(process.env.MOCHA_WORKER_ID) }));
}

/** A first run builds Pulumi's engine, which no test's time limit allows for. */
export async function mochaGlobalSetup() {
  await prepare();
}

/** After a failure, mocha ends its workers without their hooks. */
export async function mochaGlobalTeardown() {
  for (const workerId of workerIds) await removeLab({ name: labName(workerId) });
}

export const mochaHooks = {
  async afterAll() {
    const lab = starting;
    starting = undefined;
    await (await lab)?.down();
  },
};
