import type { ScriptData } from "../../core/host/script";
import type { Login } from "../../core/ssh/connect";
import { ThrottledShell } from "../../core/host/throttle";
import type * as pulumi from "@pulumi/pulumi";
import type { Shell } from "./host-command";

/** For scripts that the program runs itself, with the login of a node's Commands. */
export function directShell(
  { node, connection, sudoPassword }: pulumi.Unwrap<Shell>,
  data: ScriptData,
): ThrottledShell {
  return new ThrottledShell({}, node, connection as Login, {
    node,
    sudo_password: sudoPassword,
    ...data,
  });
}
