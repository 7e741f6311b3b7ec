import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { type Problem, problemsError } from "../errors";
import { checkSize } from "./limits";

/** The known word that `word` is most likely a slip of, as a sentence; or nothing. */
export function suggestion(word: string, known: readonly string[]): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const [nearest] = known
    .map((candidate) => ({ candidate, steps: distance(plain(word), plain(candidate)) }))
    .filter(({ steps }) => steps <= Math.max(2, word.length / 3))
    .sort((a, b) => a.steps - b.steps);
  return nearest ? `Did you mean "${nearest.candidate}"?` : "";
}

export type Checked<T> =
  | { readonly value: T; readonly problems?: undefined }
  | { readonly value?: undefined; readonly problems: Problem[] };

export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  checkSize(input);
  const result = schema.safeParse(input, {
    error: (issue) => {
      if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
        // Only this callback sees the object's schema, so the message carries its keys onward.
        return Object.keys(issue.inst.shape).join(", ");
      }
      if (issue.code === "invalid_type") {
        if (issue.input === null) return "has no value";
        return issue.input === undefined
          ? "is required"
          : `expected ${typeNames[issue.expected] ?? issue.expected}`;
      }
      return undefined;
    },
  });
  if (result.success) return { value: result.data };
  return { problems: result.error.issues.flatMap(describe) };
}

/** Parses `input`, or throws one error that lists everything wrong with it. */
export function parse<T>(schema: z.ZodType<T>, input: unknown, subject: string): T {
  const { value, problems } = check(schema, input);
  if (problems) throw problemsError("invalid-input", `${subject} is not valid`, problems);
  return value;
}

const typeNames: Readonly<Record<string, string>> = {
  string: "text; put it in quotes",
  object: "keys with values",
  record: "keys with values",
  array: "a list",
};

function describe(issue: z.core.$ZodIssue): Problem[] {
  const at = (...rest: string[]): string => [...issue.path.map(String), ...rest].join(".");
  if (issue.code === "invalid_key") {
    return issue.issues.map(({ message }) => ({ path: at(), message }));
  }
  if (issue.code !== "unrecognized_keys") return [{ path: at(), message: issue.message }];
  return issue.keys.map((key) => ({
    path: at(key),
    message: `unknown key. ${suggestion(key, issue.message.split(", ")) || `The keys here are ${issue.message}.`}`,
  }));
}
