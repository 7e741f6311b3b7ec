// How a script of scripts/ and its data get to a host, and how its results come back.
import { readFileSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "fflate";
import { quote, split } from "shlex";
import { packageRoot } from "../paths";

export type ScriptName =
  | "host"
  | "preflight"
  | "guard"
  | "query"
  | "network"
  | "service"
  | "keep"
  | "access"
  | "roster"
  | "cluster"
  | "backup"
  | "restore"
  | "stage"
  | "fixes"
  | "packages"
  | "tailnet"
  | "survey"
  | "adopt"
  | "authorized-keys"
  | "status"
  | "logs";
export type ScriptData = Readonly<Record<string, string | number | boolean | undefined>>;

/**
 * The command line, which holds no data because failures print it and `ps` shows it. It means
 * the same in every login shell, and reads all of stdin first, as the command provider needs.
 */
export function scriptCommand(action: string): string {
  return `/bin/sh -c 'PATH=$PATH:/bin:/usr/bin; input=$(cat); eval "\${input:?}"' k3span ${action}`;
}

/** The command's stdin: one quoted assignment for each datum, then the script. */
export function scriptInput(name: ScriptName, data: ScriptData): string {
  return scriptFileInput(scriptFile(name), data);
}

/** The same for a script in any folder. */
export function scriptFileInput(file: string, data: ScriptData): string {
  return [
    ...assignments(data),
    `script=$(echo ${packedScript(file)} | base64 -d | gunzip) && eval "$script"`,
  ].join("\n");
}

/** The scripts that a host keeps for its Commands. `v1` versions the data that they are given. */
export type KeptScript = "host" | "service";
export const keptFolder = "/var/lib/k3span/v1";

/** The stdin of a node's Command: the data, and a line that never changes. */
export function keptScriptInput(name: KeptScript, data: ScriptData): string {
  const file = `${keptFolder}/${name}.sh`;
  const advice = "k3span: node $node: $f is gone. Run 'k3span repair $node'.";
  // Only a delete has no hook that sends the script, and a host that has been wiped needs none.
  const ifGone = `[ -e /etc/rancher/k3s/k3span ] || exit 0; echo "${advice}" >&2; exit 1`;
  const run = name === "host" ? `f=${file}; [ -e $f ] || { ${ifGone}; }; . $f` : `. ${file}`;
  return [...assignments(data), run].join("\n");
}

/** The data in a Command's stdin, as text. All but the last line is data, in every release. */
export function scriptData(stdin: string): Record<string, string> {
  const words = split(stdin.slice(0, stdin.lastIndexOf("\n") + 1));
  return Object.fromEntries(words.map((word) => word.split(/=(.*)/s, 2) as [string, string]));
}

/** A file of scripts/ with its data and all that it includes, to be kept on a host. */
export function scriptSource(name: string, data: ScriptData): string {
  return [...assignments(data), flatten(scriptFile(name))].join("\n");
}

function scriptFile(name: string): string {
  return path.join(packageRoot, "core/host/scripts", `${name}.sh`);
}

function assignments(data: ScriptData): string[] {
  return Object.entries(data).map(([key, value]) => `${key}=${quote(String(value ?? ""))}`);
}

/** A value that the script gave to `result`. Login profiles may print around it. */
export function scriptResult(stdout: string, key: string): string | undefined {
  return scriptResults(stdout, key)[0];
}

/** Every value that it gave under one key. */
export function scriptResults(stdout: string, key: string): string[] {
  const matches = stdout.matchAll(new RegExp(`k3span-result ${key}=(.+)$`, "gm"));
  return [...matches].map(([, value = ""]) => value);
}

const packedScripts = new Map<string, string>();

/** State holds two copies for a Command such as the roster, so it is packed. Unlike zlib, fflate packs alike everywhere. */
function packedScript(file: string): string {
  let packed = packedScripts.get(file);
  if (!packed) {
    const code = flatten(file).replace(/^\s*(#.*\n\s*)*/gm, "");
    packed = Buffer.from(gzipSync(Buffer.from(code), { level: 9, mtime: 0 })).toString("base64");
    packedScripts.set(file, packed);
  }
  return packed;
}

function flatten(file: string): string {
  const source = readFileSync(file, "utf8");
  return source.replace(/^\. \.\/(\S+)$/gm, (_, included: string) =>
    flatten(path.join(path.dirname(file), included)),
  );
}
