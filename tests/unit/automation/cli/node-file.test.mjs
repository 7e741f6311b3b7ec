import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { readNodeFile } from "../../../../dist/automation/cli/node-file.js";
import { checkout, folderWith } from "../../../support/files.mjs";

const read = (content) => readNodeFile(join(folderWith({ "node.yaml": content }), "node.yaml"));

describe("a node's file", () => {
  it("is JSON or YAML, however an editor saved it", async () => {
    for (const content of [
      '{\n\t"role": "worker"\n}',
      "\ufeffrole: worker\r\n",
      '// barn\r\n{\r\n  /* the role */ "role": "worker", // or ha\r\n}\r\n',
      "# barn\rrole: worker\r",
      Buffer.from("\ufeffrole: worker\r\n", "utf16le"),
      "---\n# barn\nrole: worker\n",
    ])
      assert.deepEqual((await read(content)).fields, { role: "worker" });
  });

  it("keeps the spelling of numbers", async () => {
    const { fields } = await read(
      "{ rack: 007, version: 1.30, port: 22, id: 12345678901234567890 }",
    );
    assert.deepEqual(fields, {
      rack: "007",
      version: "1.30",
      port: 22,
      id: "12345678901234567890",
    });
  });

  it("takes // for a comment only outside the text of JSON", async () => {
    for (const content of [
      '{"url": "http://a/*b*/"}',
      "url: http://a/*b*/",
      "{url: http://a/*b*/}",
    ])
      assert.deepEqual((await read(content)).fields, { url: "http://a/*b*/" });
  });

  it("shares settings between a thousand nodes by aliases and merge keys", async () => {
    const first = "- &base { role: worker, ssh: &login { user: pi } }\n";
    const { fields } = await read(first + "- { <<: *base, role: ha, ssh: *login }\n".repeat(1000));
    assert.deepEqual(fields.nodes.at(-1), { role: "ha", ssh: { user: "pi" } });
  });

  it("takes a bare list for several nodes", async () => {
    assert.deepEqual((await read("- role: worker")).fields, { nodes: [{ role: "worker" }] });
  });

  it("names the line of a fault, and does not quote it", async () => {
    await assert.rejects(
      read('role: worker\nssh: {password: "hunter2" user: pi}'),
      ({ code, message }) => {
        assert.match(message, /node\.yaml: line 2/);
        return code === "invalid-input" && !message.includes("hunter2");
      },
    );
    await assert.rejects(read("just words"), /expected one node/);
  });

  for (const [content, message] of [
    ["password: *hunter2", /line 1: put text that starts with \* in quotes/],
    ["password: !hunter2 x", /line 1: put text that starts with ! in quotes/],
    ["password: |hunter2", /line 1/],
    ['{"keyPath": "C:\\hunter2"}', /line 1: in double quotes, write a backslash/],
    ["role: ha\nrole: worker", /line 2: the key "role" is there twice/],
    ["role: ha\n---\nrole: worker", /line 2: a second document/],
  ]) {
    it(`names what is ambiguous in ${JSON.stringify(content)}`, () =>
      assert.rejects(read(content), (error) => {
        assert.match(error.message, message);
        return !error.message.includes("hunter2");
      }));
  }

  it("is refused past each limit, quickly and in 256 MiB", function () {
    this.timeout(120_000);
    const doubling = (line) =>
      Array.from({ length: 40 }, (_, n) => `k${n + 1}: &k${n + 1} ${line(`*k${n}`)}`).join("\n");
    const cases = [
      [`# ${"x".repeat(2 ** 22)}`, /larger than 4 MiB/],
      ["[".repeat(2 ** 20), /more than 500000 words/],
      ["[".repeat(20_000) + "]".repeat(20_000), /nested too deeply/],
      ["[".repeat(101) + "]".repeat(101), /nested more than 100 deep/],
      ["a: &a [*a]", /nested more than 100 deep/],
      [`a: &a b\nc: [${"*a,".repeat(5001)}]`, /more than 5000 aliases/],
      [`a: &a ${"x".repeat(2 ** 20)}\nb: [${"*a,".repeat(4000)}]`, /larger than 16 MiB/],
      [`k0: &k0 x\n${doubling((last) => `[${last}, ${last}]`)}`, /alias/],
      [`k0: &k0 {a: b}\n${doubling((last) => `{<<: [${last}, ${last}]}`)}`, /alias/],
    ];
    const folder = folderWith(Object.fromEntries(cases.map(([text], index) => [index, text])));
    const reader = join(checkout, "dist/automation/cli/node-file.js");
    const script = `(async () => { for (let n = 0; n < ${cases.length}; n++)
      await require(process.argv[1]).readNodeFile(String(n)).catch((error) => console.log(error.message)) })()`;
    const args = ["--max-old-space-size=256", "-e", script, reader];
    const lines = execFileSync("node", args, {
      cwd: folder,
      encoding: "utf8",
      timeout: 100_000,
    }).split("\n");
    cases.forEach(([, message], index) => assert.match(lines[index], message));
  });
});
