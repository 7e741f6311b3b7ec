/** The project's keys of a stack's config, still unchecked; undefined when it has none. */
export function specFromConfig(
  config: Readonly<Record<string, string>>,
  project: string,
): object | undefined {
  const prefix = `${project}:`;
  const entries = Object.entries(config)
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, value]) => [key.slice(prefix.length), structured(value)] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Pulumi passes objects and lists as JSON, and anything else as it is. */
function structured(value: string): unknown {
  try {
    return /^[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    // The schema then says what was expected; JSON's own error would quote a secret.
    return value;
  }
}
