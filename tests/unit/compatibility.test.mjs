import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { flagSurface } from "../compat/flags.mjs";
import { lostFrom } from "../compat/saved.mjs";
import { typeSurface } from "../compat/types.mjs";

// After a change that is meant: npm run update:compat
describe("the public surface", function () {
  this.timeout(120_000);

  it("has every saved type", () => assert.deepEqual(lostFrom("types.tsv", typeSurface()), []));

  it("has every saved command and flag", () =>
    assert.deepEqual(lostFrom("flags.tsv", flagSurface()), []));

  it("would miss a flag that went, and not mind one that came", () => {
    const changed = flagSurface().map(([place, kind]) => [
      place.replace(/^up --json/, "up --yaml"),
      kind,
    ]);
    assert.deepEqual(lostFrom("flags.tsv", changed), ["up --json: switch"]);
  });
});

// Users hold files like these. If today's code cannot open one, it is the code that must change.
describe("what the first release wrote", () => {
  const read = (file) => readFileSync(new URL(`../compat/${file}`, import.meta.url));

  for (const line of String(read("frozen.sha256")).trimEnd().split("\n")) {
    const [digest, file] = line.split("  ");
    it(`has ${file} as it was`, () =>
      assert.equal(createHash("sha256").update(read(file)).digest("hex"), digest));
  }
});
