import assert from "node:assert/strict";
import { join } from "node:path";
import { checkLayout } from "../../../../dist/core/state/layout.js";
import { StackFile } from "../../../../dist/core/state/stack-file.js";
import { folderWith } from "../../../support/files.mjs";

const check = (...lines) =>
  checkLayout(new StackFile(join(folderWith({ stack: `${lines.join("\n")}\n` }), "stack")));

const start = ["config:", "  k3span:nodes:", "    main: { role: master, host: a }"];
const barn = "barn: { role: worker, host: b }";

describe("a stack file's layout", () => {
  const slips = {
    "a node at column 0": [[...start, barn], /barn: Pulumi ignores.*under k3span:nodes/],
    "a node's field at column 0": [[...start, "protect: true"], /protect: Pulumi ignores/],
    "a key of k3span's at column 0": [
      ["config:", "k3span:nodes:", `  ${barn}`],
      /k3span:nodes: .*under config/,
    ],
    "a misspelt config": [["configs:", ...start.slice(1)], /Did you mean "config"/],
    "a node with an anchor at column 0": [
      [...start, "barn: &it { role: worker, host: b }"],
      /barn: Pulumi ignores/,
    ],
    "a second document": [[...start, "---", `    ${barn}`], /second document/],
    "lines after the document's end": [[...start, "...", `    ${barn}`], /second document/],
    "a line to the left of an indented file": [
      [...start.map((it) => `  ${it}`), barn],
      /not valid YAML at line 4/,
    ],
    "nodes under two spellings of one key": [
      [...start, "  nodes:", `    ${barn}`],
      /nodes: is the same key as k3span:nodes/,
    ],
    "a misspelt namespace": [
      ["config:", "  k3spam:nodesFile: nodes.yaml"],
      /Did you mean "k3span:nodesFile"/,
    ],
    "a node under another package's key": [
      [...start, "  aws:defaultTags:", "    tags: {}", `    ${barn}`],
      /barn: is a node under aws:defaultTags/,
    ],
    "a key of k3span's inside a release's values": [
      [
        "config:",
        "  k3span:helm:",
        "    web:",
        "      values:",
        "        k3span:nodesFile: nodes.yaml",
      ],
      /k3span:nodesFile: stands under k3span:helm/,
    ],
    "a slip in a file that only Pulumi's lenient YAML takes": [
      ["config:", "  k3span:tags: {", "a: b }", barn],
      /barn: Pulumi ignores/,
    ],
  };
  for (const [slip, [lines, message]] of Object.entries(slips))
    it(`is refused for ${slip}`, () => assert.throws(() => check(...lines), message));

  it("quotes no line of a file that is not YAML", () =>
    assert.throws(() => check("config:", "  a: hunter2: b"), /^(?![^]*hunter2).*at line 2/));

  it("passes with Pulumi's own keys, markers, anchors and other packages' config", () => {
    check("# nothing yet");
    check(
      "---",
      "encryptionsalt: a",
      "secretsprovider: b",
      "encryptedkey: c",
      "environment: [d]",
      ...start,
      "---",
    );
    check("worker: &worker", "  role: worker", ...start, "    barn: { <<: *worker, host: b }");
    check(...start, "  aws:region: eu-west-2", "  reach: private");
    check(...start, "  k3span:helm: { db: { values: { primary: { role: master, host: a } } } }");
    check("config:", "  k3span:nodes: {", barn, "}");
  });
});
