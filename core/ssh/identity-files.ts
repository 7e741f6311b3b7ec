// Key files on this machine, and the order in which OpenSSH would offer them and the agent's keys.
import { existsSync, readFileSync } from "node:fs";
import { K3spanError } from "../errors";
import { agentKeys } from "./agent";
import { type ClientConfig, defaultIdentityFiles } from "./client-config";
import { agentCredential, type Credential } from "./credentials";
import { isEncryptedKey, isOpenKey, publicHalf, usableKey } from "./key-text";
import { publicKeyOf } from "./keys";

/** What the user has typed on a terminal, by key file. */
export type Passphrases = Readonly<Record<string, string>>;

export interface IdentityFile {
  readonly file: string;
  /** Empty if only its public half is there. */
  readonly text: string;
  /** The public key and the certificate, as far as they can be told without a passphrase. */
  readonly publicKey: string | undefined;
  readonly certificate: string | undefined;
}

export function readIdentityFile(file: string): IdentityFile {
  const text = textOf(file);
  const stem = file.replace(/\.pub$/, "");
  const publicKey = publicHalf(text) ?? keyIn(`${stem}.pub`);
  return { file, text, publicKey, certificate: keyIn(`${stem}-cert.pub`) };
}

function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

function keyIn(file: string): string | undefined {
  return /^\S+ AAAA\S+/.exec(textOf(file))?.[0];
}

/** Undefined unless k3span can sign with it: it is open, or `passphrase` opens it. */
export function fileCredential(
  { file, text }: IdentityFile,
  passphrase?: string,
): (Credential & { kind: "key" }) | undefined {
  if (!isOpenKey(text) && (!isEncryptedKey(text) || passphrase === undefined)) return undefined;
  try {
    const usable = usableKey(text, passphrase);
    // A key on a hardware token has a file too.
    if (!publicKeyOf(usable.key, usable.passphrase)) return undefined;
    return { kind: "key", privateKey: usable.key, passphrase: usable.passphrase, label: file };
  } catch {
    return undefined;
  }
}

export interface Identities {
  readonly credentials: readonly Credential[];
  /** The files that only a passphrase would open. */
  readonly locked: readonly string[];
  /** Those with a certificate that the agent does not hold. */
  readonly certified: readonly string[];
}

/** An agent's copy goes before its file, which would have to be stored. */
export async function identitiesFor(
  config: ClientConfig,
  env: NodeJS.ProcessEnv,
  passphrases: Passphrases,
): Promise<Identities> {
  const socket = config.identityAgent ?? env.SSH_AUTH_SOCK ?? "";
  const inAgent = await agentKeys(socket);
  const isHeld = (key: string | undefined): boolean => inAgent.some((it) => it.publicKey === key);
  const files = (config.identityFiles ?? defaultIdentityFiles()).map(readIdentityFile);
  const certificates = config.certificateFiles.map(keyIn);
  const named = [...certificates, ...files.flatMap((it) => [it.certificate, it.publicKey])];

  const fromAgent = [
    ...inAgent.filter(({ publicKey }) => named.includes(publicKey)),
    ...inAgent.filter(({ publicKey }) => !named.includes(publicKey) && !config.identitiesOnly),
  ].map((key) => agentCredential(socket, key));
  const others = files.filter(({ publicKey }) => !isHeld(publicKey));
  const opened = others.map((it) => fileCredential(it, passphrases[it.file]));
  return {
    credentials: [...fromAgent, ...opened.flatMap((it) => it ?? [])],
    locked: others
      .filter(({ text }, index) => isEncryptedKey(text) && !opened[index])
      .map(({ file }) => file),
    certified: files
      .filter(
        ({ text, certificate = certificates[0] }) => text && certificate && !isHeld(certificate),
      )
      .map(({ file }) => file),
  };
}

export function certificateAdvice(file: string): string {
  return `The certificate of ${file} works only through the SSH agent; if the host needs it, run: ssh-add ${file}`;
}

/** The `k3span` command answers it with a question, also where the Pulumi program threw it. */
export function lockedKeyError(file: string, context = ""): K3spanError {
  return new K3spanError(
    "invalid-input",
    `${context}The key ${file} is encrypted. Add it to the SSH agent, set ssh.passphrase, or run k3span on a terminal, which asks.`,
  );
}

export function lockedKeyIn(message: string): string | undefined {
  return /The key (.+) is encrypted\. Add it to the SSH agent/.exec(message)?.[1];
}
