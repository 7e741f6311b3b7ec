// Random commands, failures, kills and sleeping workers, held to the promises in support/model.mjs.
// K3SPAN_MODEL_SEED picks the sequence, and K3SPAN_MODEL_STEPS its length.
import fc from "fast-check";
import { Life } from "./support/model.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const seed = Number(process.env.K3SPAN_MODEL_SEED ?? 1348);
const length = Number(process.env.K3SPAN_MODEL_STEPS ?? 4);
/** A cluster soon runs out of releases to go to, so a long sequence is shared among several. */
const stepsPerLife = 25;

/** What is listed twice is drawn twice as often. */
const draw = fc.record({
  command: fc.constantFrom(
    ...["edit", "edit", "up", "pulumi up", "add-node", "add-node", "add-node", "remove-node"],
    ...["remove-node", "upgrade", "repair", "rotate-token", "rotate-certs", "restore"],
  ),
  /** What add-node or remove-node names. */
  node: fc.constantFrom("shed", "shed", "shed", "peer"),
  /** The worker that falls asleep, or wakes, before the command. */
  napper: fc.constantFrom("", "", "", "", "barn", "shed"),
  mishap: fc.constantFrom("", "", "kill", "kill", "fault"),
  /** Picks the planned step at which the kill comes. */
  moment: fc.nat(999),
});
const draws = fc.sample(fc.noBias(draw), { seed, numRuns: length });

for (let first = 0; first < length; first += stepsPerLife) {
  const steps = draws.slice(first, first + stepsPerLife);

  describe(`a random life from seed ${seed}, steps ${first + 1} to ${first + steps.length}`, function () {
    // After a failure the model no longer knows the cluster.
    this.bail(true);
    let life;

    before(async () => {
      life = new Life(await sharedLab(), "random");
      await life.begin();
    });

    after(() => life.farm.wipe());

    for (const [index, step] of steps.entries()) {
      it(`step ${first + index + 1}`, async function () {
        const title = this.test.title;
        this.test.title = `${title}: ${JSON.stringify(step)}`;
        this.test.title = `${title}: ${await life.take(step, 100 + index)}`;
      });
    }

    it("ends, once all are awake and each mishap is retried, with everything in agreement", () =>
      life.end());
  });
}
