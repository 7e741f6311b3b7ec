/** Why a call failed. Callers may rely on these names. */
export type ErrorCode =
  | "invalid-input"
  | "refused"
  | "not-found"
  | "busy"
  | "unreachable"
  | "update-failed"
  | "engine"
  | "aborted";

/** A failure whose message is meant for the user, as it stands. */
export class K3spanError extends Error {
  override readonly name = "K3spanError";

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** One thing that is wrong, and where: a config path or a file. */
export interface Problem {
  readonly path: string;
  readonly message: string;
}

/** Reports all problems in one error, so that one edit can fix them all. */
export function problemsError(
  code: ErrorCode,
  heading: string,
  problems: readonly Problem[],
): K3spanError {
  const lines = problems.map(({ path, message }) => `  - ${path ? `${path}: ` : ""}${message}`);
  return new K3spanError(code, [`${heading}:`, ...new Set(lines)].join("\n"));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function maskSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter(Boolean)
    .reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}
