import assert from "node:assert/strict";
import fc from "fast-check";
import { parse } from "yaml";
import { parseDocuments, toYaml } from "../../../../dist/core/manifests/yaml.js";

const read = (text) => parseDocuments(text)[0];

describe("Kubernetes' YAML", () => {
  const scalars = {
    "0644": 420,
    "0o644": 420,
    "0x10": 16,
    "-0": 0,
    "089": 89,
    "1_000": 1000,
    "1e3": 1000,
    yes: true,
    Off: false,
    y: true,
    n: false,
    "~": null,
    "=": "=",
    "1:30": "1:30",
    "2024-01-01": "2024-01-01",
    "1.2.3": "1.2.3",
    "!!str 1": "1",
    "!!binary aGk=": "hi",
    "{ <<: { a: 1 }, on: 2 }": { a: 1, true: 2 },
  };
  for (const [text, value] of Object.entries(scalars)) {
    it(`reads ${text} as ${JSON.stringify(value)}`, () => {
      assert.deepEqual(read(`a: ${text}`).value, { a: value });
    });
  }

  it("gives each document the line that it starts on", () => {
    const text = "# one\n\na: 1\n--- # two\n\nb: |\n  ---\n---\n---\r\nc: 3\n...\n";
    assert.deepEqual(
      parseDocuments(text).map(({ line, value }) => [line, value]),
      [
        [3, { a: 1 }],
        [6, { b: "---\n" }],
        [10, { c: 3 }],
      ],
    );
  });

  it("takes a huge number as a schema's bound, which is a float, and nowhere else", () => {
    const schema = (key) => `v: [{ openAPIV3Schema: { ${key}: 9223372036854775807 } }]`;
    assert.equal(read(schema("maximum")).value.v[0].openAPIV3Schema.maximum, 2 ** 63);
    assert.match(read(schema("default")).error, /default is too large a number/);
    assert.match(read("spec: { maximum: 9223372036854775807 }").error, /too large a number/);
  });

  it("refuses aliases that explode, and nesting without end", () => {
    const levels = Array.from(
      { length: 12 },
      (_, at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`,
    );
    assert.match(read(["a0: &a0 x", ...levels].join("\n")).error, /with its aliases expanded/);
    assert.match(read("[".repeat(100_000)).error, /nesting/);
    assert.match(read("a: &a [*a]").error, /nested over 100 deep/);
  });

  it("writes what it and other readers read back the same", () => {
    const tricky = fc.constantFrom(...Object.keys(scalars), "<<", "---", "a\n---\nb", " a\n");
    const text = fc.oneof(tricky, fc.string({ unit: "binary" }), fc.string());
    const leaf = fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null), fc.constant(1.5));
    const tree = fc.dictionary(text, fc.oneof(leaf, fc.array(leaf)), { noNullPrototype: true });
    fc.assert(
      fc.property(tree, (value) => {
        assert.deepEqual(read(toYaml({ value })).value, { value });
        assert.deepEqual(parse(toYaml({ value })), { value });
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
