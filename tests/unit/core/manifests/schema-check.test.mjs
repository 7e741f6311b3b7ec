import assert from "node:assert/strict";
import { schemaProblems } from "../../../../dist/core/manifests/schema-check.js";

const definitions = { Port: { oneOf: [{ type: "integer" }, { type: "string" }] } };
const spec = {
  type: "object",
  required: ["name", "size"],
  properties: {
    name: { type: "string", pattern: "^[a-z]+$" },
    size: { type: "integer", minimum: 1, default: 1 },
    mode: { type: "string", enum: ["a", "b"], pattern: "(?i)x" },
    ports: { type: "array", items: { allOf: [{ $ref: "#/components/schemas/Port" }] } },
    labels: { type: "object", additionalProperties: { type: "string" } },
    free: { type: "object", properties: {}, "x-kubernetes-preserve-unknown-fields": true },
  },
};
const check = (value, options) =>
  schemaProblems(
    { apiVersion: "v1", kind: "A", metadata: { name: "a" }, status: 1, spec: value },
    { type: "object", properties: { spec } },
    { definitions, fillsDefaults: true, isPartial: false, ...options },
  ).map(({ path, message }) => `${path} ${message}`);

describe("schemaProblems", () => {
  it("passes what Kubernetes would", () => {
    assert.deepEqual(
      check({ name: "a", mode: "a", ports: [1, "http"], labels: null, free: { x: 1 } }),
      [],
    );
    assert.deepEqual(check({}, { isPartial: true }), []);
  });

  it("names each wrong field, and no value", () => {
    assert.deepEqual(
      check({ nmae: "s3cret", size: 0, mode: "s3cret", ports: [true], labels: { a: 1 } }),
      [
        'spec.nmae is not a known field. Did you mean "name"?',
        "spec.size must be at least 1",
        "spec.mode must be one of a, b",
        "spec.ports[0] must be a whole number or text, not true or false; put it in quotes",
        "spec.labels.a must be text, not a number; put it in quotes",
        "spec.name is required",
      ],
    );
    assert.deepEqual(check({ name: "A", size: "1" }), [
      "spec.name must match ^[a-z]+$",
      "spec.size must be a whole number, not text",
    ]);
  });
});
