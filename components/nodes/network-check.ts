import * as pulumi from "@pulumi/pulumi";
import { configText, dataDir } from "../../core/k3s/config";
import { checkJoinedNode, type JoinedNode } from "../../core/network/join-check";
import { defaults } from "../../core/spec/plan";
import type { K3sConfig } from "../../core/spec/schema";
import { directShell } from "./direct-shell";
import type { Shell } from "./host-command";
import { promiseOf } from "../known-values";

interface NetworkCheckArgs extends Omit<JoinedNode, "config" | "timeLimit"> {
  readonly readyLimit: number;
}

/** flannel and kube-proxy need seconds, so a closed port is reported long before `timeouts.ready`. */
const usualLimit = 60;

/** Checks a node's pod network once its k3s runs, and fails the update if that does not work. */
export async function checkNetwork(
  shell: Shell,
  nodeConfig: pulumi.Output<K3sConfig>,
  { readyLimit, ...node }: NetworkCheckArgs,
): Promise<void> {
  const { login, config } = await promiseOf({ login: shell, config: nodeConfig });
  const awaitsController = configText(node.serverConfig, "disable-cloud-controller") === "true";
  // Whoever raises the limit has slow machines.
  const isSlow = readyLimit > defaults.timeouts.ready;
  const timeLimit = awaitsController || isSlow ? readyLimit : Math.min(readyLimit, usualLimit);
  const notChecked = await checkJoinedNode(directShell(login, { data_dir: dataDir(config) }), {
    ...node,
    config,
    timeLimit,
  });
  if (notChecked)
    await pulumi.log.warn(`node ${shell.node}: its pods' network was not checked: ${notChecked}.`);
}
