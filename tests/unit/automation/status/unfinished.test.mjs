import assert from "node:assert/strict";
import { openWork } from "../../../../dist/automation/status/unfinished.js";
import { running, stateOf } from "../../support/states.mjs";

const next = "v1.35.0+k3s1";
const messages = (options) => openWork(stateOf(options)).unfinished.map(({ message }) => message);

describe("unfinished work", () => {
  it("is none after an update that went through", () => {
    assert.deepEqual(openWork(stateOf()), { unfinished: [], behind: {} });
  });

  it("counts the nodes that an upgrade has reached", () => {
    const pages = { operations: [{ id: "1", kind: "upgrade", release: next }] };
    assert.deepEqual(
      openWork(stateOf({ pages, releases: { main: next, barn: next } })).unfinished,
      [
        {
          kind: "upgrade",
          release: next,
          done: 2,
          total: 3,
          command: "k3span up",
          message: `upgrade to ${next} unfinished: 2 of 3. Run "k3span up".`,
        },
      ],
    );
  });

  it("tells an edit of the file's version from one of its config", () => {
    const file = { k3s: { version: "v1.34" } };
    const edited = (k3s) => ({ file, pages: { file: { k3s, nodes: {} } } });
    assert.deepEqual(messages(edited({ version: "v1.35" })), [
      'upgrade to v1.35 unfinished: 0 of 3. Run "k3span up".',
    ]);
    assert.deepEqual(
      messages({
        ...edited({ version: "v1.35", config: { debug: true } }),
        releases: { main: next },
      }),
      [
        `upgrade to ${next} unfinished: 1 of 3. Run "k3span up".`,
        'config change unfinished. Run "k3span up".',
      ],
    );
    assert.deepEqual(messages(edited({ version: "v1.34", config: { debug: true } })), [
      'config change unfinished. Run "k3span up".',
    ]);
  });

  it("names restore as the one command while a restore is open", () => {
    const repair = { id: "1", kind: "repair", nodes: ["barn"] };
    assert.deepEqual(messages({ pages: { operations: [repair] } }), [
      'repair of barn unfinished. Run "k3span up".',
    ]);
    assert.deepEqual(messages({ pages: { operations: [repair, { id: "2", kind: "restore" }] } }), [
      'repair of barn unfinished. Run "k3span restore".',
      'restore unfinished. Run "k3span restore".',
    ]);
  });

  it("names the workers that are behind, with their releases", () => {
    assert.deepEqual(openWork(stateOf({ behind: { shed: running } })), {
      unfinished: [],
      behind: { shed: running },
    });
  });
});
