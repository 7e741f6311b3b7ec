import { homedir } from "node:os";
import path from "node:path";
import { cloudCredentials } from "./compat/environment";
import { type Backend, chooseBackend } from "./engine/backend";
import { findProject, type Project } from "./engine/project";
import type { Call } from "./engine/update-message";

/** One step of an operation. */
export interface Progress {
  /** The node that it concerns, if one. */
  readonly node?: string | undefined;
  /** What is being done, in words. */
  readonly step: string;
  /** Each `started` is followed by `done` or `failed`. `output` is a line that stands alone. */
  readonly state: "started" | "done" | "failed" | "warning" | "output";
}

/** What every method takes beside its own options. The manager's are the defaults. */
export interface CallOptions {
  /** Seconds to wait while another caller has the cluster. @default 600 */
  readonly lockTimeout?: number | undefined;
  /** How many steps may run at once. @default 32 */
  readonly parallel?: number | undefined;
  /** Hears of each step. The library itself prints nothing. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  /** Stops the call once the steps under way are done and saved. The same call resumes it. */
  readonly signal?: AbortSignal | undefined;
  /** Is asked for the passphrase of an SSH key that the agent does not hold. @default no one is */
  readonly askPassphrase?: ((keyFile: string) => Promise<string | undefined>) | undefined;
}

export interface ManagerOptions extends CallOptions {
  /** The project folder. @default the current one if it is a k3span project, else one under `home` */
  readonly dir?: string | undefined;
  /** The Pulumi Cloud organization that has the stacks. @default the login's default one */
  readonly org?: string | undefined;
  /** Holds the default project, state and passphrase, and notes of locks. @default $K3SPAN_HOME, or ~/.k3span */
  readonly home?: string | undefined;
  /** Variables for Pulumi, over the process's own. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

/** Where an operation finds the project and the state. Making one changes nothing. */
export interface Context {
  readonly home: string;
  readonly project: Project;
  readonly backend: Backend;
  readonly env: Readonly<Record<string, string>>;
  readonly lockTimeout: number;
  readonly parallel: number | undefined;
  readonly report: (progress: Progress) => void;
  readonly signal: AbortSignal | undefined;
  readonly askPassphrase: CallOptions["askPassphrase"];
  /** What the history says of this call's updates. */
  readonly call?: Call | undefined;
}

export function createContext(options: ManagerOptions): Context {
  const visible = { ...process.env, ...options.env };
  const env = { ...cloudCredentials(visible), ...options.env };
  const home = path.resolve(
    options.home ?? (visible.K3SPAN_HOME || path.join(homedir(), ".k3span")),
  );
  const project = findProject(options.dir, home);
  const backend = { ...chooseBackend(visible, project, home), org: options.org };
  return {
    home,
    project,
    // k3span watches over the state files of its own project alone.
    backend: project.userProject === undefined ? backend : { ...backend, folder: undefined },
    env,
    lockTimeout: options.lockTimeout ?? 600,
    parallel: options.parallel,
    report: options.onProgress ?? (() => undefined),
    signal: options.signal,
    askPassphrase: options.askPassphrase,
  };
}
