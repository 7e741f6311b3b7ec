// `apiAccess: ssh`. The program lives until the engine is done, and so does its tunnel.
import * as pulumi from "@pulumi/pulumi";
import { layerConfigs } from "../../core/k3s/config";
import { withServer } from "../../core/k3s/kubeconfig";
import type { Spec } from "../../core/spec/schema";
import type { Login } from "../../core/ssh/connect";
import { tunnelPort, tunnelUrl } from "../../core/tunnel/address";
import type { Target } from "../../core/tunnel/protocol";
import { targetOf, Tunnel } from "../../core/tunnel/tunnel";
import { valueIfKnown } from "../known-values";
import type { ClusterNodes } from "./cluster-nodes";

/** The admin's kubeconfig by way of a tunnel, once that is open. */
export function tunnelledKubeconfig(
  spec: Spec,
  { bootstrap, servers }: ClusterNodes,
  clusterId: pulumi.Output<string>,
): pulumi.Output<string> {
  const [ofBootstrap, ...later] = [...servers].map(
    async ([name, { shell }]): Promise<Target | undefined> => {
      const config = layerConfigs(spec.k3s?.config ?? {}, spec.nodes?.[name]?.config ?? {});
      // A preview does not know a machine that has yet to be made.
      const login = await valueIfKnown(shell.connection);
      return login && targetOf(name, login as Login, config);
    },
  );

  return pulumi.all([bootstrap.kubeconfig, clusterId]).apply(async ([kubeconfig, id]) => {
    const port = tunnelPort(id);
    // A later server's login may wait for its machine, or for its turn.
    const first = await ofBootstrap;
    const tunnel = await Tunnel.open(first ? [first] : [], {
      port,
      warn: (message) => void pulumi.log.warn(message),
    });
    for (const target of later) void target.then((it) => it && tunnel.add(it));
    return withServer(kubeconfig, tunnelUrl(port));
  });
}
