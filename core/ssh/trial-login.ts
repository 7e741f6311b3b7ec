// Finds which of OpenSSH's identities a host lets in. The command provider can be given only one.
import { K3spanError } from "../errors";
import { withoutUndefined } from "../objects";
import { preferAgentKey } from "./agent";
import type { ClientConfig } from "./client-config";
import { acceptedCredential, describeLogin, type Login } from "./connect";
import { type Credential, LoginRefused } from "./credentials";
import {
  certificateAdvice,
  identitiesFor,
  lockedKeyError,
  type Passphrases,
} from "./identity-files";

/** In the words of the spec's `ssh`. */
export interface FoundLogin {
  readonly user?: string | undefined;
  readonly key?: string | undefined;
  readonly passphrase?: string | undefined;
  readonly agentKey?: string | undefined;
  readonly agentSocket?: string | undefined;
}

/**
 * Empty if the connection fails for another cause than a refusal.
 * @param users tried in this order
 */
export async function tryLogins(
  node: string,
  host: Login,
  users: readonly string[],
  config: ClientConfig,
  { env, passphrases }: { env: NodeJS.ProcessEnv; passphrases: Passphrases },
): Promise<FoundLogin> {
  const { credentials, locked, certified } = await identitiesFor(config, env, passphrases);
  for (const user of users) {
    let untried = credentials;
    do {
      try {
        const accepted = await acceptedCredential({ ...host, user }, untried, { env });
        return withoutUndefined({ user, ...inSpecWords(accepted, config) });
      } catch (error) {
        if (!(error instanceof LoginRefused)) return {};
        untried = error.tried.length > 0 ? error.untried : [];
      }
    } while (untried.length > 0);
  }

  const who = describeLogin({ ...host, user: users.join(" or ") });
  const refusal = `node ${node}: ${new LoginRefused(who, credentials).message} `;
  if (locked[0])
    throw lockedKeyError(locked[0], credentials.length > 0 ? refusal : `node ${node}: `);
  throw new K3spanError(
    "unreachable",
    (refusal + certified.map(certificateAdvice).join(" ")).trim(),
  );
}

function inSpecWords(credential: Credential | undefined, config: ClientConfig): FoundLogin {
  if (credential?.kind === "key")
    return { key: credential.privateKey, passphrase: credential.passphrase };
  if (credential?.kind !== "agent") return {};
  preferAgentKey(credential.publicKey);
  return { agentKey: credential.publicKey, agentSocket: config.identityAgent };
}
