// The errors of Pulumi's CLI, in the user's terms.
import { K3spanError, maskSecrets, messageOf } from "../../core/errors";
import { marker } from "../../core/lifecycle/events";

/** Pulumi's CLI failed. The message is its stderr. */
export class EngineExit extends Error {}

const engineAdvice: readonly (readonly [RegExp, string])[] = [
  [
    /passphrase must be set/,
    "This backend's secrets need PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE.",
  ],
  [
    /password authentication failed/,
    "PostgreSQL refused the login. Check the user and the password of the backend.",
  ],
];

/**
 * For a failure of the CLI itself, whose own message holds the command line and all its output.
 * @param passphraseFile the generated one, if that is in use
 */
export function engineError(
  error: unknown,
  secrets: readonly string[] = [],
  passphraseFile?: string,
): K3spanError {
  if (error instanceof K3spanError) return error;
  const output = messageOf(error).replace(new RegExp(`^.*${marker}.*\n?`, "gm"), "");
  if (/incorrect passphrase/.test(output)) {
    return new K3spanError(
      "engine",
      passphraseFile
        ? `The passphrase in ${passphraseFile} does not open this stack. Put back the file that it was made with, or set PULUMI_CONFIG_PASSPHRASE.`
        : "The passphrase does not open this stack. Check PULUMI_CONFIG_PASSPHRASE.",
    );
  }
  const cause = /^error: [^]*?(?=\n\s*\n|\n err\?|$(?![^]))/m.exec(output)?.[0] ?? output;
  const advice = engineAdvice.find(([pattern]) => pattern.test(output))?.[1];
  const withoutPasswords = maskSecrets(cause, secrets).replace(
    /(:\/\/[^/:@\s]*:)\S*@/g,
    "$1[secret]@",
  );
  return new K3spanError(
    "engine",
    advice ?? `Pulumi failed: ${withoutPasswords.replace(/^error: /, "")}`,
  );
}

/** Pulumi blames a failed save on the resource whose step it was saving. */
export function lostBackend(error: unknown): K3spanError | undefined {
  const cause = /failed to save snapshot: (.*?)\)?$/m.exec(messageOf(error))?.[1];
  if (cause === undefined) return undefined;
  return new K3spanError(
    "engine",
    `The state could not be saved. Once its backend is back, run the same command again.\n  (${cause})`,
  );
}
