import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { MachineRequest } from "../site";
import { named, type Scope } from "./scope";

/**
 * Gives the id of the project's entry for a public key. A project takes each key once, so an entry
 * that someone else made is used as it is, and never deleted.
 */
export function sshKey(
  scope: Scope,
  { name, line }: MachineRequest<unknown>["publicKey"],
): pulumi.Output<string> {
  const part = `key/${name}`;
  const args = { ...named(scope, part), publicKey: line };
  const register = (): pulumi.Output<string> =>
    new hcloud.SshKey(scope.name(part), args, scope.shared).id;
  // A key that is yet to be generated cannot be there.
  if (typeof line !== "string") return register();

  const entry = scope.lookups
    .find("the project's SSH keys", "Check HCLOUD_TOKEN.", (opts) => hcloud.getSshKeys({}, opts))
    .then((found) => found?.sshKeys.find(({ publicKey }) => bodyOf(publicKey) === bodyOf(line)));
  // The entry of an earlier update must be registered again, and only its name tells.
  return pulumi
    .output(entry)
    .apply((found) =>
      found
        ? args.name.apply((own) => (found.name === own ? register() : pulumi.output(`${found.id}`)))
        : register(),
    );
}

function bodyOf(line: string): string | undefined {
  return line.trim().split(/\s+/)[1];
}
