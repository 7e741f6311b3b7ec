import assert from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import { displayOn } from "../../../../dist/automation/cli/progress.js";

async function shown(terminal) {
  let output = "";
  const display = await displayOn(
    { ...terminal, write: (text) => (output += text) },
    { TERM: "xterm" },
  );
  display.show({ node: "barn", step: "installing k3s", state: "started" });
  display.show({ node: "shed", step: "starting k3s", state: "started" });
  display.show({ node: "barn", step: "installing k3s", state: "failed" });
  display.close();
  return output;
}

describe("progress", () => {
  it("is plain lines off a terminal", async () => {
    assert.equal(
      await shown({}),
      "barn: installing k3s…\nshed: starting k3s…\nbarn: installing k3s: failed after 0s\n",
    );
  });

  it("is redrawn in place on one, with each step's time", async () => {
    const output = await shown({ isTTY: true, columns: 80, rows: 24 });
    assert.ok(output.includes("\u001b[2K"));
    assert.match(
      stripVTControlCharacters(output),
      /… barn: installing k3s 0s\n… shed: starting k3s 0s\n✗ barn: installing k3s 0s\n… shed/,
    );
  });
});
