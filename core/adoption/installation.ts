// The k3s that runs on a host, whoever installed it.
import { X509Certificate } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { K3spanError } from "../errors";
import { RemoteShell } from "../host/runner";
import { type ScriptData, scriptResult, scriptResults } from "../host/script";
import { configText, dataDir, layerConfigs } from "../k3s/config";
import { configOfFlags, configOfVariables, isRepeatableKey, keyOfVariable } from "../k3s/flags";
import type { K3sConfig } from "../k3s/types";
import { filterEntries } from "../objects";
import { environmentFile, type Launch, launchOf } from "./systemd";

export interface Installation {
  readonly service: "k3s" | "k3s-agent";
  readonly binary: string;
  readonly release: string;
  /** Its files, flags and variables as one config.yaml. */
  readonly config: K3sConfig;
  /** The variables that stand for no key. */
  readonly environment: Readonly<Record<string, string>>;
  /** From its kubelet's certificate. */
  readonly nodeName: string;
  /** The fingerprint of its cluster's CA. */
  readonly authority: string;
  readonly password: string;
  /** The id of the cluster whose claim it has, if k3span has managed it before. */
  readonly clusterId: string | undefined;
  /** These three are a server's. */
  readonly token: string;
  readonly agentToken: string;
  readonly hasEtcd: boolean;
}

const usualConfigFile = "/etc/rancher/k3s/config.yaml";

/** Rejects for a host whose k3s k3span could not manage. */
export async function survey(shell: RemoteShell): Promise<Installation> {
  // Its flags may name another config file, and that another data folder.
  let places = { config_file: usualConfigFile, data_dir: dataDir({}) };
  for (let looks = 1; ; looks++) {
    const stdout = await shell.run("survey", "look", { data: places, timeLimit: 60 });
    const { config } = settingsIn(stdout);
    const named = {
      config_file: configText(config, "config") ?? usualConfigFile,
      data_dir: dataDir(config),
    };
    if (looks === 3 || isDeepStrictEqual(named, places)) return installationIn(shell.node, stdout);
    places = named;
  }
}

function filesIn(stdout: string, key: string): string[] {
  return scriptResults(stdout, key).map((text) => Buffer.from(text, "base64").toString());
}

function settingsIn(stdout: string): Launch & { config: K3sConfig } {
  const launch = launchOf(filesIn(stdout, "unit").join(), filesIn(stdout, "environment"));
  return { ...launch, config: effectiveConfig(launch, filesIn(stdout, "config")) };
}

/** Flags go over the files, whose lists they add to, and variables count where neither has the key. */
export function effectiveConfig(
  { words, environment }: Launch,
  files: readonly string[],
): K3sConfig {
  const flags = Object.entries(configOfFlags(words.slice(2))).map(
    ([key, value]) => [isRepeatableKey(key) ? `${key}+` : key, value] as const,
  );
  return {
    ...configOfVariables(environment),
    ...layerConfigs(...files.map(configIn), Object.fromEntries(flags)),
  };
}

/** k3s reads YAML 1.1, and turns each value into text. */
function configIn(file: string): K3sConfig {
  const asText = (_: unknown, value: unknown): unknown =>
    typeof value === "number" ? String(value) : value;
  return (parse(file, asText, { version: "1.1", uniqueKeys: false, prettyErrors: false }) ??
    {}) as K3sConfig;
}

const partialServer =
  "is one of a split control plane, and k3span needs each server's own API and etcd";
const unmanageable: Readonly<Record<string, string>> = {
  "disable-agent": "has no Node, by which k3span manages a server",
  "disable-apiserver": partialServer,
  "disable-controller-manager": partialServer,
  "disable-etcd": partialServer,
  rootless: "is rootless, and k3span runs k3s as a system service",
  "vpn-auth": "takes its addresses from a VPN, and k3span would give it others",
  "vpn-auth-file": "takes its addresses from a VPN, and k3span would give it others",
};

function installationIn(node: string, stdout: string): Installation {
  const refuse = (reason: string): never => {
    throw new K3spanError("refused", `node ${node}: ${reason}.`);
  };
  const file = (key: string): string => filesIn(stdout, key).join().trim();
  const { words, environment, config } = settingsIn(stdout);
  const [binary, service] = [scriptResult(stdout, "binary"), scriptResult(stdout, "service")];

  if (words[0] !== binary || words[1] !== (service === "k3s" ? "server" : "agent"))
    refuse(
      `its service starts ${words.slice(0, 2).join(" ")}, and k3span can read only k3s's own flags`,
    );
  for (const [key, reason] of Object.entries(unmanageable))
    if (config[key]) refuse(`${reason} (${key})`);
  if (!file("certificate") || !file("authority"))
    refuse(`has no kubelet's certificate in ${dataDir(config)}`);

  return {
    service: service as Installation["service"],
    binary: binary ?? "",
    release: scriptResult(stdout, "version") ?? "",
    config,
    environment: filterEntries(environment, (_, name) => !(name in keyOfVariable)),
    nodeName:
      /CN=system:node:(.+)/.exec(new X509Certificate(file("certificate")).subject)?.[1] ?? "",
    authority: new X509Certificate(file("authority")).fingerprint256,
    password: file("password"),
    clusterId: file("owner").split(" ")[0] || undefined,
    token: file("token"),
    agentToken: file("agent_token") || file("token"),
    hasEtcd: scriptResult(stdout, "etcd") !== undefined,
  };
}

/** What adopt.sh keeps for the day on which k3span takes over how this k3s starts. */
export function takeOverData({ service, binary, environment }: Installation): ScriptData {
  const notes = "/etc/rancher/k3s/k3span";
  const unit = [
    "[Service]",
    "ExecStart=",
    `ExecStart=${binary} ${service === "k3s" ? "server" : "agent"}`,
    `EnvironmentFile=${notes}/adopted-environment`,
    // Once more, so that the spec's proxy goes over the adopted one.
    `EnvironmentFile=-${notes}/environment`,
    `UnsetEnvironment=${Object.keys(keyOfVariable).join(" ")}`,
  ];
  return { unit: `${unit.join("\n")}\n`, environment: environmentFile(environment) };
}
