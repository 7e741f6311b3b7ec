import { startLab } from "../../lab/index.mjs";

let starting;

/** One lab for all test files. Each leaves its hosts clean for the next. */
export function sharedLab() {
  return (starting ??= startLab({ hosts: 6, name: process.env.K3SPAN_LAB_NAME ?? "e2e" }));
}

export const mochaHooks = {
  async beforeAll() {
    // A first run builds Pulumi's engine.
    this.timeout(0);
    await sharedLab();
  },
  async afterAll() {
    await (await starting).down();
  },
};
