// The command line only parses and prints. ClusterManager does the work.
import { readFileSync } from "node:fs";
import path from "node:path";
import { Command, CommanderError } from "commander";
import { type ErrorCode, K3spanError } from "../../core/errors";
import { packageRoot } from "../../core/paths";
import { defineAddNode } from "./add-node";
import { defineAdoptionCommands } from "./adoption-commands";
import { defineCommands } from "./commands";
import { defineExec } from "./exec";
import { defineFileCommands } from "./file-commands";
import { groupCommands } from "./help-groups";
import { defineHostCommands } from "./host-commands";
import { defineMaintenanceCommands } from "./maintenance-commands";
import { defineManifestCommands } from "./manifest-commands";
import { definePoolCommands } from "./pool-commands";
import { defineReadingCommands } from "./reading-commands";
import { defineStateCommands } from "./state-commands";
import { defineTeamCommands } from "./team-commands";
import { defineTunnel } from "./tunnel";

const exitCodes: Readonly<Record<ErrorCode, number>> = {
  "invalid-input": 2,
  refused: 2,
  "not-found": 2,
  busy: 4,
  unreachable: 1,
  "update-failed": 1,
  engine: 1,
  aborted: 130,
};

export function createProgram(): Command {
  const { version } = JSON.parse(readFileSync(path.join(packageRoot, "package.json"), "utf8")) as {
    version: string;
  };
  const program = new Command("k3span")
    .description("Builds and changes k3s clusters over SSH, with Pulumi.")
    .version(version)
    .showHelpAfterError("Add --help for the options and an example.")
    .exitOverride();
  defineAddNode(program);
  defineCommands(program);
  definePoolCommands(program);
  defineMaintenanceCommands(program);
  defineHostCommands(program);
  defineAdoptionCommands(program);
  defineManifestCommands(program);
  defineReadingCommands(program);
  defineFileCommands(program);
  defineStateCommands(program);
  defineTeamCommands(program);
  defineExec(program);
  defineTunnel(program);
  groupCommands(program);
  return program;
}

/** @param command the one that a launcher stands for */
export async function main(command?: string): Promise<void> {
  const words = [...(command ? [command] : []), ...process.argv.slice(2)];
  // A reader that has gone, such as `head`, must not end an update halfway.
  process.stderr.on("error", () => undefined);
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
    process.exit();
  });

  try {
    await createProgram().parseAsync(words, { from: "user" });
  } catch (error) {
    const isUsage = error instanceof CommanderError;
    if (isUsage && error.exitCode === 0) return;
    if (!isUsage && !(error instanceof K3spanError)) throw error;
    const code = isUsage ? "invalid-input" : error.code;
    if (!isUsage) console.error(`error: ${error.message}`);
    // The reader of autoscale's output takes each line by itself.
    const indent = words[0] === "autoscale" ? undefined : 2;
    // What follows -- is for a node's shell.
    if (words.slice(0, [...words, "--"].indexOf("--")).includes("--json"))
      console.log(JSON.stringify({ error: { code, message: error.message } }, null, indent));
    process.exitCode = exitCodes[code];
  }
}
