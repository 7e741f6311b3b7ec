import { readFileSync } from "node:fs";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { apiCredentials } from "../../core/k3s/kubeconfig";
import { mapValues } from "../../core/objects";

/** Is deleted before any node, and then names what the cluster's controllers would leave in clouds. */
export function guardAgainstLeftovers(
  name: string,
  kubeconfig: pulumi.Output<string>,
  opts: pulumi.CustomResourceOptions,
): void {
  const code = readFileSync(require.resolve("../../core/kube/destroy-guard"), "utf8");
  const stdin = kubeconfig.apply((text) => {
    const access = mapValues({ ...apiCredentials(text) }, String);
    return `${code}\nguardDestroy(${JSON.stringify(access)});\n`;
  });
  new local.Command(
    `${name}-destroy-guard`,
    {
      interpreter: ["node"],
      delete: "-",
      stdin: pulumi.secret(stdin),
      addPreviousOutputInEnv: false,
    },
    opts,
  );
}
