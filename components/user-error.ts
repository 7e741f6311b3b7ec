import * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../core/errors";
import { requestVariable, writeFailureCode } from "../core/state/request";

/** Fails the update with the message alone; Pulumi can take a minute to print a stack trace. */
export function throwForUser(error: unknown): never {
  if (!(error instanceof K3spanError)) throw error;
  const requestFile = process.env[requestVariable];
  if (requestFile) writeFailureCode(requestFile, error.code);
  throw Object.assign(new pulumi.RunError(error.message), {
    stack: error.message,
    code: error.code,
  });
}

export function forUser<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    return throwForUser(error);
  }
}
