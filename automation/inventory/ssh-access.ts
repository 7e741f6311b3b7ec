// The variables with which Ansible's ssh reaches each node as k3span does.
import { isIPv6 } from "node:net";
import path from "node:path";
import { join as commandLine, quote } from "shlex";
import { digest, mapValues } from "../../core/objects";
import type { Login } from "../../core/ssh/connect";
import { writePrivateFile } from "../private-file";

export interface SshAccess {
  readonly ansible_ssh_private_key_file?: string | undefined;
  readonly ansible_ssh_common_args?: string | undefined;
}

/** @param folder where to write the private keys and the pinned host keys, if anywhere */
export function sshAccess(
  logins: Readonly<Record<string, Login>>,
  folder: string | undefined,
): Record<string, SshAccess> {
  if (folder === undefined) {
    return mapValues(logins, ({ proxy }) => ({
      ansible_ssh_common_args: proxy && options([`ProxyJump=${jumpTarget(proxy)}`]),
    }));
  }
  const knownHosts = path.join(folder, "k3span_known_hosts");
  const lines = Object.values(logins)
    .flatMap((login) => [login, login.proxy ?? []].flat())
    .map(
      ({ host, port = 22, hostKey }) => `${port === 22 ? host : `[${host}]:${port}`} ${hostKey}\n`,
    );
  writePrivateFile(knownHosts, [...new Set(lines)].join(""));
  // ssh takes this option for a list of files, unless it has quotes of its own.
  const pinned = `UserKnownHostsFile="${knownHosts}"`;

  const keyFile = ({ privateKey }: Login): string | undefined => {
    const file = privateKey && path.join(folder, `k3span_${digest(privateKey).slice(0, 8)}`);
    if (file) writePrivateFile(file, privateKey);
    return file;
  };
  // ProxyJump would hand neither the key nor the pins to the first hop.
  const through = (jump: Login): string => {
    const { host, port = 22, user = "root" } = jump;
    const key = keyFile(jump);
    const hop = ["ssh", ...(key ? ["-i", key] : []), "-o", pinned, "-p", `${port}`, "-l", user];
    return `ProxyCommand=${commandLine(hop).replaceAll("%", "%%")} -W '[%h]:%p' ${quote(host)}`;
  };
  return mapValues(logins, (login) => ({
    ansible_ssh_private_key_file: keyFile(login),
    ansible_ssh_common_args: options([pinned, ...(login.proxy ? [through(login.proxy)] : [])]),
  }));
}

function options(settings: readonly string[]): string {
  return commandLine(settings.flatMap((setting) => ["-o", setting]));
}

function jumpTarget({ host, port = 22, user = "root" }: Login): string {
  return `${user}@${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
