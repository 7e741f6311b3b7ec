import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import path from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { K3spanError, messageOf } from "../../core/errors";
import type { OpenTunnel } from "../operations/access/tunnel";
import { writePrivateFile } from "../private-file";
import { withManager } from "./session";
import { type CommonFlags, print, subcommand } from "./shared";

interface Flags extends CommonFlags {
  readonly port?: string;
}

export function defineTunnel(program: Command): void {
  subcommand(program, "tunnel [command...]", {
    summary: "Reach the API through a server's SSH, for one command or until Ctrl-C",
    example: "tunnel --cluster farm -- kubectl get nodes",
    cluster: "required",
  })
    .usage("[options] [-- command...]")
    .option("--port <port>", "on loopback (default: the cluster's own, which its kubeconfig has)")
    .action(async (command: string[], flags: Flags) => {
      const folder = mkdtempSync(path.join(tmpdir(), "k3span-"));
      process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
      const file = path.join(folder, "kubeconfig");
      const use = (tunnel: OpenTunnel): Promise<void> => {
        writePrivateFile(file, tunnel.kubeconfig);
        return command.length > 0 ? run(command, file) : stayOpen(tunnel, file, flags);
      };
      const { cluster, port } = flags;
      await withManager(flags, (it) => it.tunnel({ cluster, port, use }));
    });
}

async function run([program = "", ...args]: string[], kubeconfigFile: string): Promise<void> {
  const env = { ...process.env, KUBECONFIG: kubeconfigFile };
  const child = spawn(program, args, { env, stdio: "inherit" });
  // Ctrl-C reaches it from the terminal.
  process.on("SIGTERM", () => child.kill());
  try {
    const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
    process.exitCode = code ?? 128 + constants.signals[signal];
  } catch (error) {
    throw new K3spanError("invalid-input", `Cannot run ${program}: ${messageOf(error)}`);
  }
}

async function stayOpen({ server, signal }: OpenTunnel, file: string, flags: Flags): Promise<void> {
  print(
    flags,
    { server, kubeconfigFile: file },
    `The API is at ${server} until Ctrl-C. In another shell:`,
    `  export KUBECONFIG=${quote(file)}`,
  );
  // The tunnel keeps no process alive.
  const timer = setInterval(() => undefined, 3_600_000);
  if (signal && !signal.aborted) await once(signal, "abort");
  clearInterval(timer);
}
