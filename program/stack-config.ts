import path from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { isConfigSecret } from "../components/sdk-internals";
import type { JsonObject } from "../core/objects";
import { specFromConfig } from "../core/state/config";
import { checkLayout } from "../core/state/layout";
import { readProjectSettings } from "../core/state/project-settings";
import { withSecretsMarked } from "../core/state/secret-config";
import { checkSpelling, withFlagWordsMarked } from "../core/state/spelling";
import { StackFile } from "../core/state/stack-file";

export function stackFileName(): string {
  const { stackConfigDir = "" } = readProjectSettings(process.cwd()) ?? {};
  return path.join(stackConfigDir, `Pulumi.${pulumi.getStack()}.yaml`);
}

/** k3span's keys of the running stack's config, still unchecked; undefined when it has none. */
export function stackConfig(): object | undefined {
  const project = pulumi.getProject();
  const config = specFromConfig(pulumi.runtime.allConfig(), project);
  const file = new StackFile(stackFileName());
  checkLayout(file);
  checkSpelling(file);
  return (
    config &&
    withSecretsMarked(
      withFlagWordsMarked(config as JsonObject, file),
      (key) => isConfigSecret(`${project}:${key}`),
      (key) => file.config[`${project}:${key}`] ?? file.config[key],
    )
  );
}
