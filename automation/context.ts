import { homedir } from "node:os";
import path from "node:path";
import { type Backend, chooseBackend } from "./engine/backend";
import { findProject, type Project } from "./engine/project";

/** One step of an operation. */
export interface Progress {
  /** The node that it concerns, if one. */
  readonly node?: string | undefined;
  /** What is being done, in words. */
  readonly step: string;
  readonly state: "started" | "done" | "failed" | "warning";
}

export interface ManagerOptions {
  /** The project folder. @default the current one if it is a k3span project, else one under `home` */
  readonly dir?: string | undefined;
  /** Holds the default project, state and passphrase. @default $K3SPAN_HOME, or ~/.k3span */
  readonly home?: string | undefined;
  /** Variables for Pulumi, over the process's own. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** Seconds to wait while another caller has the cluster. @default 600 */
  readonly lockTimeout?: number | undefined;
  /** Hears of each step. The library itself prints nothing. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

/** Where an operation finds the project and the state. Making one changes nothing. */
export interface Context {
  readonly project: Project;
  readonly backend: Backend;
  readonly env: Readonly<Record<string, string>>;
  readonly lockTimeout: number;
  readonly report: (progress: Progress) => void;
}

export function createContext(options: ManagerOptions): Context {
  const env = { ...options.env };
  const visible = { ...process.env, ...env };
  const home = path.resolve(
    options.home ?? (visible.K3SPAN_HOME || path.join(homedir(), ".k3span")),
  );
  const project = findProject(options.dir, home);
  return {
    project,
    backend: chooseBackend(visible, project, home),
    env,
    lockTimeout: options.lockTimeout ?? 600,
    report: options.onProgress ?? (() => undefined),
  };
}
