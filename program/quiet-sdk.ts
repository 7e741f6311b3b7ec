// Turns off the SDK's bookkeeping for debugging, which takes half of a large update's time.
import * as pulumi from "@pulumi/pulumi";
import { LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { RegisterResourceResponse } from "@pulumi/pulumi/proto/resource_pb";
import { requestVariable } from "../core/state/request";

interface Engine {
  log(entry: { getSeverity(): LogSeverity }, done: () => void): void;
}

/** For k3span's own program. It changes the whole process, so the library never calls it. */
export function quietSdk(): void {
  // The SDK notes where each promise and resource was made, by the stack of an Error without a
  // message. The state would hold those too.
  Error.prepareStackTrace = (error, frames): string =>
    [error, ...(error.message ? frames : [])].map(String).join("\n    at ");

  // It sends four debug messages for each resource. Only plain `pulumi` can show them.
  if (!process.env[requestVariable]) return;
  // One of them would spell out all of the resource's outputs.
  RegisterResourceResponse.prototype.toString = (): string => "";
  const engine = pulumi.runtime.getEngine() as Engine;
  const send = engine.log.bind(engine);
  engine.log = (entry, done): void =>
    entry.getSeverity() === LogSeverity.DEBUG ? done() : send(entry, done);
}
