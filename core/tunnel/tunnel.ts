// A port on loopback that leads, through SSH, to a cluster's API.
import { type ChildProcess, fork } from "node:child_process";
import { K3spanError } from "../errors";
import { configText, apiPort } from "../k3s/config";
import type { K3sConfig } from "../k3s/types";
import type { Login } from "../ssh/connect";
import { tunnelHost } from "./address";
import type { Report, Target } from "./protocol";

export interface TunnelOptions {
  readonly port: number;
  /** Over the process's own, for SSH_AUTH_SOCK. */
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly warn: (message: string) => void;
}

export function targetOf(name: string, login: Login, config: K3sConfig): Target {
  const host = configText(config, "bind-address") ?? tunnelHost;
  return { name, login, host, port: apiPort(config) };
}

/** It keeps no process alive, and closes when its owner ends. */
export class Tunnel {
  private constructor(
    private readonly child: ChildProcess,
    /** Why another process had the port at first. That is no fault if it is this cluster's tunnel. */
    readonly portError: string | undefined,
  ) {}

  static open(targets: readonly Target[], { port, env, warn }: TunnelOptions): Promise<Tunnel> {
    // Detached, as an engine that Ctrl-C has stopped still finishes its steps.
    const child = fork(require.resolve("./process"), [String(port)], {
      env: { ...process.env, ...env },
      execArgv: [],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
    });
    child.send(targets);
    let lastProblem: string | undefined;
    return new Promise((resolve, reject) => {
      const fail = (): void => reject(new K3spanError("engine", "The tunnel's process has ended."));
      child.on("error", fail).on("exit", fail);
      child.on("message", (report: Report) => {
        if (report.kind === "started") {
          child.unref();
          child.channel?.unref();
          resolve(new Tunnel(child, report.portError));
        } else if (report.message !== lastProblem) warn((lastProblem = report.message));
      });
    });
  }

  add(target: Target): void {
    this.child.send([target]);
  }

  close(): void {
    if (this.child.connected) this.child.disconnect();
  }
}
