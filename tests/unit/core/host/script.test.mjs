import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { scriptCommand, scriptInput, scriptResult } from "../../../../dist/core/host/script.js";

import { checkout } from "../../../support/files.mjs";

/** Runs the real command and input in a real shell, with `instead` in place of the script. */
function runWith(name, data, instead) {
  const input = scriptInput(name, data).replace(/eval "\$script"$/, () => instead);
  return execFileSync("sh", ["-c", scriptCommand("act")], { input, encoding: "utf8" });
}

describe("host scripts", () => {
  it("get any text as that text", () => {
    const risky = fc.constantFrom(
      "'",
      '"',
      "$(exit 3)",
      "`",
      "\\",
      "\n",
      " ",
      "~",
      "*",
      "#",
      "é",
      "''",
    );
    fc.assert(
      fc.property(fc.string({ unit: fc.oneof(risky, fc.string()) }), (value) => {
        assert.equal(runWith("access", { value }, 'printf %s "$1:$value"'), `act:${value}`);
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  const folder = join(checkout, "core/host/scripts");
  const isScript = (file) => readFileSync(join(folder, file), "utf8").startsWith("#!");
  for (const name of readdirSync(folder)
    .filter(isScript)
    .map((file) => file.slice(0, -3))) {
    it(`${name} arrives whole, as valid shell`, () => {
      const script = runWith(name, {}, 'printf %s "$script"');
      assert.match(script, /^set -euf$/m);
      assert.doesNotMatch(script, /^(#|\. )/m);
      execFileSync("sh", ["-n"], { input: script });
    });
  }

  it("give results through a login's chatter", () => {
    assert.equal(
      scriptResult("Welcome!k3span-result address=10.0.0.1\nBye", "address"),
      "10.0.0.1",
    );
    assert.equal(scriptResult("address=10.0.0.1", "address"), undefined);
  });
});
