import assert from "node:assert/strict";

/** The problems that `work` throws, by path. */
export function problemsOf(work) {
  try {
    work();
  } catch (error) {
    // A component throws it anew for Pulumi, with the same code.
    assert.ok(error.name === "K3spanError" || error.code === "invalid-input", error.stack);
    return Object.fromEntries(
      [...error.message.matchAll(/^ {2}- (\S+): (.*)$/gm)].map((match) => match.slice(1)),
    );
  }
  assert.fail("It found no problem.");
}
