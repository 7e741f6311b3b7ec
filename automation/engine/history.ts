// A self-managed backend keeps a copy of the state for each update, and never deletes one.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";

const keptUpdates = 10;

/** Pulumi's backups would be a second copy of each update in its history. */
export const withoutBackups = { PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: "true" };

/**
 * Keeps a stack's last updates, in a folder or in PostgreSQL. Buckets have lifecycle rules for it.
 * @param env Pulumi's
 */
export async function pruneHistory(env: NodeJS.ProcessEnv, stack: string): Promise<void> {
  const { PULUMI_BACKEND_URL: url = "" } = env;
  // Plain `pulumi` leaves backups too.
  const folders = ["history", "backups"].map((kind) => `.pulumi/${kind}/k3span/${stack}/`);
  const root = /^file:\/\/([^?]*)/.exec(url)?.[1];
  if (root) for (const folder of folders) pruneFolder(path.join(root, folder));
  else if (url.startsWith("postgres://")) await pruneTable(new URL(url), env, folders);
}

/** Of one folder's entries, each of which has its update's time in its name. */
function outdated(entries: readonly string[]): string[] {
  const timeOf = (entry: string): string => /[-.](\d{19})\.[a-z.]+$/.exec(entry)?.[1] ?? "";
  const old = new Set(
    [...new Set(entries.map(timeOf))].filter(Boolean).sort().slice(0, -keptUpdates),
  );
  return entries.filter((entry) => old.has(timeOf(entry)));
}

function pruneFolder(folder: string): void {
  for (const file of outdated(existsSync(folder) ? readdirSync(folder) : []))
    rmSync(path.join(folder, file), { force: true });
}

async function pruneTable(
  url: URL,
  env: NodeJS.ProcessEnv,
  folders: readonly string[],
): Promise<void> {
  // The defaults are those of Pulumi's own driver.
  const {
    table = "pulumi_state",
    sslmode = env.PGSSLMODE ?? "require",
    sslrootcert = env.PGSSLROOTCERT,
    ...others
  } = Object.fromEntries(url.searchParams) as Partial<Record<string, string>>;
  url.search = new URLSearchParams({ ...others, sslmode }).toString();
  const sql = (await import("postgres")).default(url.href, {
    password: env.PGPASSWORD,
    connect_timeout: 10,
    connection: { statement_timeout: 60_000 },
    ...(sslrootcert && sslmode !== "disable" && { ssl: { ca: readFileSync(sslrootcert) } }),
  });
  try {
    // Pulumi does not quote the name.
    const rows = sql(table.toLowerCase());
    for (const folder of folders) {
      const found = await sql<
        { key: string }[]
      >`SELECT key FROM ${rows} WHERE strpos(key, ${folder}) > 0`;
      await sql`DELETE FROM ${rows} WHERE key = ANY(${outdated(found.map(({ key }) => key))})`;
    }
  } finally {
    await sql.end({ timeout: 5 });
  }
}
