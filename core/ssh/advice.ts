// SSH's errors in the user's terms: the node, the cause, and what to do.

/** Each pattern has the command provider's words first, then those of k3span's own SSH client. */
const sshAdvice: readonly (readonly [RegExp, string])[] = [
  [
    /no common algorithm for host key; \w+ offered: \["?ssh-rsa/,
    "Pulumi cannot verify this host's RSA key. Give its /etc/ssh/ssh_host_ed25519_key.pub as ssh.hostKey",
  ],
  [
    /host key mismatch|no common algorithm for host key|Host denied|no matching host key/,
    "the host's SSH key is not the pinned one. If you know why it changed, give the new one as ssh.hostKey; a new node takes its key from known_hosts, so correct that",
  ],
  [
    /too many authentication/i,
    "SSH hung up before the agent's right key. The k3span command offers that one first; for plain pulumi, keep fewer keys in the agent",
  ],
  [
    /unable to authenticate/,
    "SSH refused the login. Check ssh.user, and the key, password or agent",
  ],
  [
    /passphrase protected|decryption password incorrect|passphrase\??( given)?$/,
    "its SSH key is encrypted. Set the right ssh.passphrase",
  ],
  [
    /unhandled key type|Unsupported OpenSSH private key type/,
    "a key on a hardware token works only through the SSH agent. Add it there",
  ],
  [
    /input: parameter (null or )?not set/,
    "a start-up file of the login's shell reads its input. Make it do so only on a terminal",
  ],
  [/No space left on device/, "its disk is full. Make room, and run the same command again"],
  [/dial unix/, "the SSH agent does not answer. Start it, or unset SSH_AUTH_SOCK"],
  [
    /dial tcp|^connect E|^getaddrinfo |waiting for handshake/,
    "SSH does not answer. Check the address and the port, and that the host is up",
  ],
  [
    /exited without exit status|\bEOF\b|connection reset|broken pipe|ECONNRESET|EPIPE|Keepalive timeout/,
    "the SSH connection dropped. Run the same command again",
  ],
];

/** Whether an error of k3span's own client comes from a host, or a jump host, that is up and says no. */
export function isRefusal(message: string): boolean {
  return /refused the login|Host denied|no matching|prohibited|privateKey/i.test(message);
}

/** @param subject the node or object whose resource failed */
export function explainFailure(subject: string, message: string): string {
  const fromScript = /k3span: (node [^]*)/.exec(message)?.[1];
  if (fromScript) return fromScript.trim();
  if (message.includes("SSH refused the login of ")) return `${subject}: ${message}`;
  const advice =
    subject.startsWith("node ") && sshAdvice.find(([pattern]) => pattern.test(message))?.[1];
  // The provider repeats the command line, which is the same for every script.
  const cause = message.replace(/ running ".*? k3span [\w-]+":\s*/, " ").trim();
  return advice ? `${subject}: ${advice}.\n  (${cause})` : `${subject}: ${cause}`;
}
