// The engine calls a hook only for a Command that it is about to run, so --target and --exclude hold.
import * as pulumi from "@pulumi/pulumi";
import { scriptData } from "../../core/host/script";
import type { Login } from "../../core/ssh/connect";
import { resourceHook } from "../hooks";
import { valueIfKnown } from "../known-values";
import { unknownText } from "../sdk-internals";
import { hostCommandType } from "../../core/state/names";

/** What the engine is about to do with one Command. A preview leaves out what it does not know. */
export interface CommandChange {
  /** Undefined when the Command is being made. */
  readonly before: Readonly<Record<string, string>> | undefined;
  readonly after: Readonly<Record<string, string>> | undefined;
  /** With the host key that the state has pinned. */
  readonly login: Login | undefined;
  readonly lastStdout: string | undefined;
}

type Listener = (change: CommandChange) => Promise<void>;

/** One hook for all of a cluster's Commands, since each hook costs a call to the engine. */
export class CommandHooks {
  private readonly listeners = new Map<string, Listener>();
  private readonly hook: pulumi.ResourceHook;

  constructor(cluster: string) {
    this.hook = resourceHook(cluster, async (args) =>
      this.listeners.get(args.name)?.(await changeOf(args)),
    );
  }

  /** No hook runs before a delete, or `pulumi destroy` would need the program. */
  before(command: string, listener: Listener): pulumi.ResourceHookBinding {
    this.listeners.set(command, listener);
    return { beforeCreate: [this.hook], beforeUpdate: [this.hook] };
  }
}

async function changeOf(args: pulumi.ResourceHookArgs): Promise<CommandChange> {
  const dataIn = async (inputs?: pulumi.Inputs): Promise<CommandChange["after"]> => {
    // A local Command's stdin is a program, and its data are in its environment.
    if (args.type !== hostCommandType) return plainValue(inputs?.environment);
    const stdin = await plainValue<string>(inputs?.stdin);
    return stdin === undefined ? undefined : scriptData(stdin);
  };
  return {
    before: await dataIn(args.oldInputs),
    after: await dataIn(args.newInputs),
    login: await plainValue<Login>(args.newInputs?.connection),
    lastStdout: await plainValue<string>(args.oldOutputs?.stdout),
  };
}

/** A hook is given secrets as Outputs. */
async function plainValue<T>(property: unknown): Promise<T | undefined> {
  const value: unknown = pulumi.runtime.unwrapRpcSecret(await valueIfKnown(property));
  return value === unknownText ? undefined : (value as T);
}
