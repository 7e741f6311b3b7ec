import type { remote } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import * as k3s from "../../core/k3s/config";
import { type ScriptData, scriptResult } from "../../core/host/script";
import { portableKubeconfig } from "../../core/k3s/kubeconfig";
import type { K3sConfig } from "../../core/spec/schema";
import { hostCommand, type Shell } from "./host-command";

export interface ServerAccessArgs {
  readonly shell: Shell;
  /** The server's config, which says where its files are. */
  readonly config: K3sConfig;
  /** The cluster's name and URL in the kubeconfig. */
  readonly clusterName: string;
  readonly apiEndpoint: pulumi.Input<string>;
  /** Further data, a change to which fetches anew. */
  readonly triggers?: ScriptData;
}

export interface ServerAccess {
  readonly command: remote.Command;
  /** The admin's, a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Identifies the cluster's CA to a joining node. */
  readonly caHash: pulumi.Output<string>;
}

/** Fetches what it takes to use a server's cluster, in a Command named `NAME/access`. */
export function serverAccess(
  name: string,
  { shell, config, clusterName, apiEndpoint, triggers }: ServerAccessArgs,
  opts: pulumi.CustomResourceOptions,
): ServerAccess {
  const command = hostCommand(
    `${name}/access`,
    {
      shell,
      script: "access",
      actions: { create: "read" },
      data: { kubeconfig: k3s.kubeconfigPath(config), data_dir: k3s.dataDir(config), ...triggers },
    },
    { ...opts, additionalSecretOutputs: ["stdout"] },
  );
  return {
    command,
    caHash: command.stdout.apply((stdout) => scriptResult(stdout, "ca_hash") ?? ""),
    kubeconfig: pulumi.all([pulumi.secret(command.stdout), apiEndpoint]).apply(([stdout, url]) => {
      const fromHost = Buffer.from(scriptResult(stdout, "kubeconfig") ?? "", "base64").toString();
      return portableKubeconfig(fromHost, clusterName, url);
    }),
  };
}
