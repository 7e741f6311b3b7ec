import { PulumiCommand } from "@pulumi/pulumi/automation";
import { K3spanError, messageOf } from "../../core/errors";
import type { Context } from "../context";

/** The first release with the Stash resource, which pins a channel. */
const oldestSupported = "3.208.0";

/** Pulumi's CLI from PATH or, when there is none that will do, the SDK's own version of it. */
export async function pulumiCli({ report }: Context): Promise<PulumiCommand> {
  const onPath = await PulumiCommand.get().catch(() => undefined);
  if (onPath?.version && onPath.version.compare(oldestSupported) >= 0) return onPath;
  report({
    step: `No pulumi ${oldestSupported} or later on PATH; using one under ~/.pulumi/versions`,
    state: "warning",
  });
  try {
    return await PulumiCommand.install();
  } catch (error) {
    throw new K3spanError(
      "engine",
      `Could not install Pulumi's CLI: ${messageOf(error)}\nInstall it yourself (https://www.pulumi.com/docs/install/), then try again.`,
    );
  }
}
