// What a tunnel's owner and its process tell each other.
import type { Login } from "../ssh/connect";

/** A server, and where its API listens as seen from there. */
export interface Target {
  readonly name: string;
  readonly login: Login;
  readonly host: string;
  readonly port: number;
}

export type Report =
  /** Once. While another process has the port, this one waits to take it over. */
  | { readonly kind: "started"; readonly portError: string | undefined }
  | { readonly kind: "problem"; readonly message: string };
