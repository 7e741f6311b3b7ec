// Writes data so that other programs' readers find the same text in it.
import { stringify, type ToStringOptions, type SchemaOptions } from "yaml";

/** Every value that is text is quoted, since YAML 1.1 would take `0644` or `no` for something else. */
export function quotedYaml(data: object, options: ToStringOptions & SchemaOptions = {}): string {
  return withEscapes(
    stringify(data, {
      compat: "yaml-1.1",
      aliasDuplicateObjects: false,
      defaultKeyType: "PLAIN",
      defaultStringType: "QUOTE_DOUBLE",
      doubleQuotedAsJSON: true,
      lineWidth: 0,
      sortMapEntries: true,
      ...options,
    }),
  );
}

/** JSON leaves these bare, and YAML 1.1 and Python forbid them or read them as line breaks. */
export function withEscapes(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
