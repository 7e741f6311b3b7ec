// What a login offers to a host, one after another, and the error that names them all.
import { createHash } from "node:crypto";
import { agentKeys, type AgentKey } from "./agent";
import { publicKeyOf } from "./keys";
import { keyBlob } from "./wire";

export type Credential = { readonly label: string } & (
  | { readonly kind: "key"; readonly privateKey: string; readonly passphrase?: string | undefined }
  | { readonly kind: "agent"; readonly socket: string; readonly publicKey: string }
  | { readonly kind: "password"; readonly password: string }
);

/** In the shape of the command provider's `connection`. */
export interface Secrets {
  readonly password?: string | undefined;
  readonly privateKey?: string | undefined;
  readonly privateKeyPassword?: string | undefined;
  /** @default SSH_AUTH_SOCK */
  readonly agentSocketPath?: string | undefined;
}

/** Its key and its password or, with neither, the agent's keys. */
export async function credentialsOf(
  secrets: Secrets,
  env: NodeJS.ProcessEnv,
): Promise<Credential[]> {
  const { privateKey, privateKeyPassword: passphrase, password } = secrets;
  const own: Credential[] = [];
  if (privateKey) {
    own.push({
      kind: "key",
      privateKey,
      passphrase,
      // Read only for a refusal, since decrypting a key is slow.
      get label() {
        return `the key ${fingerprint(publicKeyOf(privateKey, passphrase) ?? "")}`;
      },
    });
  }
  if (password !== undefined) own.push({ kind: "password", password, label: "the password" });
  if (own.length > 0) return own;
  const socket = secrets.agentSocketPath ?? env.SSH_AUTH_SOCK ?? "";
  return (await agentKeys(socket)).map((key) => agentCredential(socket, key));
}

export function agentCredential(socket: string, { publicKey, comment }: AgentKey): Credential {
  const what = publicKey.includes("-cert-") ? "certificate" : `key ${fingerprint(publicKey)}`;
  return {
    kind: "agent",
    socket,
    publicKey,
    label: `the agent's ${what}${comment && ` (${comment})`}`,
  };
}

/** As `ssh-keygen -l` gives it. */
function fingerprint(publicKey: string): string {
  return `SHA256:${createHash("sha256").update(keyBlob(publicKey)).digest("base64").replace(/=+$/, "")}`;
}

export class LoginRefused extends Error {
  /** @param untried what the host hung up on */
  constructor(
    who: string,
    readonly tried: readonly Credential[],
    readonly untried: readonly Credential[] = [],
  ) {
    const offered = tried.map(({ label }) => label).join(", ");
    const outcome =
      tried.length > 0 ? `Tried: ${offered}.` : "No key, password or agent was given.";
    const advice =
      untried.length > 0
        ? `It hung up before ${untried.length} more of the agent's keys; name the right one as ssh.keyPath.`
        : "Check ssh.user, and the key, password or agent.";
    super(`SSH refused the login of ${who}. ${outcome} ${advice}`);
  }
}
