// How systemd starts a service, from the text of its unit and its environment files.
import { filterEntries } from "../objects";

export interface Launch {
  readonly words: string[];
  readonly environment: Record<string, string>;
}

/** @param unit with its drop-ins after it, as `systemctl cat` gives it */
export function launchOf(unit: string, environmentFiles: readonly string[]): Launch {
  const lines = unit
    .replace(/^\s*[#;].*\n/gm, "")
    .replaceAll("\\\n", " ")
    .split("\n");
  /** An empty value drops those before it. */
  const valuesOf = (key: string): string[] => {
    const all = lines.flatMap(
      (line) => new RegExp(`^\\s*${key}\\s*=(.*)`).exec(line)?.[1]?.trim() ?? [],
    );
    return all.slice(all.lastIndexOf("") + 1).map((value) => value.replaceAll("%%", "%"));
  };

  const assignments = [
    ...valuesOf("Environment").flatMap(wordsIn),
    ...environmentFiles.flatMap(assignmentsIn),
  ];
  const unset = valuesOf("UnsetEnvironment").flatMap(wordsIn);
  const environment = filterEntries(
    Object.fromEntries(assignments.map((it) => it.split(/=(.*)/s, 2) as [string, string])),
    (_, name) => !unset.includes(name),
  );

  const words = wordsIn(valuesOf("ExecStart").at(-1) ?? "").flatMap((word) =>
    /^\$\w+$/.test(word)
      ? wordsIn(environment[word.slice(1)] ?? "")
      : word.replace(/\$\$|\$\{(\w+)\}/g, (_, name?: string) =>
          name ? (environment[name] ?? "") : "$",
        ),
  );
  return { words, environment };
}

/** Unlike a shell, systemd reads a backslash inside single quotes too. */
function wordsIn(text: string): string[] {
  const quoted = /"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'/g;
  const words = text.match(new RegExp(`(?:${quoted.source}|\\\\.|\\S)+`, "g")) ?? [];
  return words.map((word) => word.replace(quoted, "$1$2").replace(/\\(["'\\ ])/g, "$1"));
}

function assignmentsIn(file: string): string[] {
  return [...file.matchAll(/^\s*(\w+)\s*=[ \t]*(.*?)\s*$/gm)].map(
    ([, name, value = ""]) => `${name}=${unquoted(value)}`,
  );
}

/** In an environment file, quotes count only where a value, or the rest after a quoted part, begins. */
function unquoted(value: string): string {
  return value.replace(
    /'([^']*)'|"((?:\\.|[^"\\])*)"|.+/gy,
    (bare, single?: string, double?: string) =>
      single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? bare.replace(/\\(.)/g, "$1"),
  );
}

export function environmentFile(environment: Readonly<Record<string, string>>): string {
  return Object.entries(environment)
    .map(([name, value]) => `${name}="${value.replace(/["\\$`]/g, "\\$&")}"\n`)
    .join("");
}
