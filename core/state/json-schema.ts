// The spec as a JSON Schema of a stack file, for editors.
import { z } from "zod";
import { specSchema } from "../spec/schema";
import { workloadStackSchema } from "../spec/workload-schemas";

const anyStack = specSchema.extend({ cluster: workloadStackSchema.shape.cluster.optional() });

type Schema = z.core.JSONSchema.BaseSchema;

/** It tells keys and types. The rules between keys are checked when the file is applied. */
export function stackFileSchema(): Schema {
  const { $schema, properties = {} } = z.toJSONSchema(anyStack, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    override: ({ zodSchema, jsonSchema }) => asTyped(zodSchema, jsonSchema),
  });
  const secret = {
    type: "object",
    properties: { secure: { type: "string" } },
    required: ["secure"],
    additionalProperties: false,
  } satisfies Schema;
  const keys = Object.entries(properties).map(
    ([key, schema]) => [`k3span:${key}`, schema] as const,
  );
  return {
    $schema,
    title: "A k3span stack file",
    type: "object",
    definitions: { secret },
    properties: {
      config: {
        type: ["object", "null"] as unknown as "object",
        properties: JSON.parse(
          JSON.stringify(Object.fromEntries(keys)),
          orSecret,
        ) as Schema["properties"],
        // Other packages' keys may stand beside k3span's.
        propertyNames: {
          anyOf: [{ not: { pattern: "^k3span:" } }, { enum: keys.map(([key]) => key) }],
        },
      },
    },
  };
}

/** Says what zod's own conversion cannot see: the choices behind a pipe, and a default. */
function asTyped(source: z.core.$ZodTypes, schema: Schema): void {
  if (source instanceof z.ZodPipe && source.out instanceof z.ZodEnum)
    schema.examples = source.out.options;
  // A node is on the edge unless it says otherwise.
  const cloud = schema.properties?.cloud;
  if (typeof cloud === "object" && cloud.const === "edge")
    schema.required = schema.required?.filter((key) => key !== "cloud");
}

/** Pulumi takes `{ secure: … }` in the place of any text. */
function orSecret(_key: string, value: Schema | null): unknown {
  const isText = value?.type === "string" && value.const === undefined;
  return isText ? { anyOf: [value, { $ref: "#/definitions/secret" }] } : value;
}
