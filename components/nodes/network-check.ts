import * as pulumi from "@pulumi/pulumi";
import { configText, dataDir } from "../../core/k3s/config";
import { checkJoinedNode, type JoinedNode } from "../../core/network/join-check";
import type { K3sConfig } from "../../core/spec/schema";
import { directShell } from "./direct-shell";
import type { K3sNode } from "./k3s-node";
import { promiseOf } from "../known-values";
import { throwForUser } from "../user-error";

interface NetworkCheckArgs extends Omit<JoinedNode, "config" | "timeLimit"> {
  /** @default true; the host knows whether it has been checked */
  readonly joins: Promise<boolean> | undefined;
  readonly readyLimit: number;
}

/** flannel and kube-proxy need seconds, so a closed port is reported long before `timeouts.ready`. */
const usualLimit = 60;

/** Checks a node's pod network once its k3s runs, and fails the update if that does not work. */
export async function checkNetwork(
  { nodeName, shell, service }: K3sNode,
  nodeConfig: pulumi.Output<K3sConfig>,
  { joins, readyLimit, ...node }: NetworkCheckArgs,
): Promise<void> {
  if (pulumi.runtime.isDryRun() || (await joins) === false) return;
  const { login, config } = await promiseOf({
    login: shell,
    config: nodeConfig,
    runs: service.urn,
  });
  const awaitsController = configText(node.serverConfig, "disable-cloud-controller") === "true";
  const timeLimit = awaitsController ? readyLimit : Math.min(readyLimit, usualLimit);
  const notChecked = await checkJoinedNode(directShell(login, { data_dir: dataDir(config) }), {
    ...node,
    config,
    timeLimit,
  }).catch(throwForUser);
  if (notChecked)
    await pulumi.log.warn(`node ${nodeName}: its pods' network was not checked: ${notChecked}.`);
}
