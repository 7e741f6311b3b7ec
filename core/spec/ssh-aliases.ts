// Host aliases of ~/.ssh/config, as OpenSSH itself resolves them.
import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { messageOf, type Problem } from "../errors";
import { mapValues, withoutUndefined } from "../objects";
import { type ClientConfig, clientConfig, userConfigFile } from "../ssh/client-config";
import { readIdentityFile } from "../ssh/identity-files";
import { isOpenKey } from "../ssh/key-text";
import type { NodeSpec, Spec, SshSpec } from "./schema";

/** Puts what an alias stands for in its place, so that the spec needs no local file from here on. */
export function resolveAliases(spec: Spec): { spec: Spec; problems: Problem[] } {
  const problems: Problem[] = [];
  if (!spec.nodes || !existsSync(userConfigFile())) return { spec, problems };

  const nodes = mapValues(spec.nodes, (node, name): NodeSpec => {
    if (node.host === undefined || isIP(node.host)) return node;
    try {
      const config = clientConfig(node.host, { userFileOnly: true });
      // Any other host takes ssh's config once, when it is added: see lifecycle/find-logins.ts.
      if (config.hostName === undefined) return node;
      const { key, keyEnv, agentKey, passphrase } = node.ssh ?? {};
      const hasKey = [key, keyEnv, agentKey].some(Boolean);
      const own = hasKey
        ? { keyPath: undefined }
        : passphrase
          ? { keyPath: config.identityFiles?.[0] }
          : {};
      const ssh = withoutUndefined({
        ...loginFrom(config, node.foundSsh),
        ...own,
        jump: jumpFrom(config, node.foundSsh?.jump),
        ...withoutUndefined(node.ssh ?? {}),
      });
      return { ...node, host: config.hostName, ssh };
    } catch (error) {
      problems.push({
        path: `nodes.${name}.host`,
        message: `${userConfigFile()}: ${messageOf(error)}`,
      });
      return node;
    }
  });
  return { spec: { ...spec, nodes }, problems };
}

/** An IdentityFile that is encrypted, public or missing stands for a key of the agent's. */
function loginFrom({ user, port, identityFiles = [] }: ClientConfig, found: SshSpec = {}): SshSpec {
  const [first] = identityFiles;
  const isWanted = first !== undefined && !found.key && !found.agentKey;
  const keyPath = isWanted && isOpenKey(readIdentityFile(first).text) ? first : undefined;
  return withoutUndefined({ user, port, keyPath });
}

function jumpFrom({ jump }: ClientConfig, found: SshSpec | undefined): SshSpec["jump"] {
  if (jump === null) throw new Error("k3span follows one ProxyJump, and no ProxyCommand");
  if (!jump) return undefined;
  const config = clientConfig(jump.host, { userFileOnly: true });
  return { ...loginFrom(config, found), ...jump, host: config.hostName ?? jump.host };
}
