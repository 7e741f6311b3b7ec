// The logins that a node's steps make on its host, beside those of its Commands.
import { isDeepStrictEqual } from "node:util";
import type * as pulumi from "@pulumi/pulumi";
import { type NextRun, sendScripts } from "../../core/host/kept-scripts";
import { RemoteShell } from "../../core/host/runner";
import type { ScriptData } from "../../core/host/script";
import type { Timeouts } from "../../core/spec/plan";
import type { Login } from "../../core/ssh/connect";
import { valueIfKnown } from "../known-values";

export class HostAccess {
  /** The latest that a Command has shown. A hook's has the pinned key. */
  login: Login | undefined;
  /** The data of service.sh, once the node's addresses are known. */
  serviceData: ScriptData = {};
  private sent: NextRun | undefined;

  /** @param hostData the data of host.sh, the preflight and cluster.sh */
  constructor(
    private readonly node: string,
    private readonly timeouts: Timeouts,
    private readonly hostData: Promise<pulumi.Output<ScriptData>>,
  ) {}

  /** Whether this update has begun to change the host. */
  get isTouched(): boolean {
    return this.sent !== undefined;
  }

  /** For a machine that may still be booting. */
  async awaitLogin(seconds: number | undefined): Promise<void> {
    if (seconds && !this.isTouched) await (await this.hostShell()).awaitLogin(seconds);
  }

  /** Before a Command runs them. Those sent for `host` mostly serve `service` too. */
  async sendScripts(run: NextRun, shell?: RemoteShell): Promise<void> {
    if (isDeepStrictEqual(this.sent, run)) return;
    this.sent = run;
    await sendScripts(shell ?? (await this.hostShell()), this.timeouts, run);
  }

  /** Not throttled: the Command that a step belongs to holds a place at any jump host. */
  async hostShell(data: ScriptData = {}, login = this.login): Promise<RemoteShell> {
    const known = await valueIfKnown(await this.hostData);
    return new RemoteShell({}, this.node, login as Login, { ...known, ...data });
  }

  serviceShell(): Promise<RemoteShell> {
    return this.hostShell({ ...this.serviceData, time_limit: this.timeouts.start });
  }
}
