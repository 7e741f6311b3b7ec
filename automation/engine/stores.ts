// The files of a self-managed backend, for what Pulumi has no command for.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { K3spanError } from "../../core/errors";
import { folderOfBackend } from "../../core/state/state-files";

/** Paths start at the backend's root, where `.pulumi` is. */
export interface Store {
  /** The names in a folder, whose path ends in a slash. */
  list(folder: string): Promise<string[]>;
  delete(files: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

/** @param env Pulumi's */
export async function withStore<T>(
  env: NodeJS.ProcessEnv,
  work: (store: Store) => Promise<T>,
): Promise<T> {
  const store = await openStore(env);
  return work(store).finally(() => store.close());
}

async function openStore(env: NodeJS.ProcessEnv): Promise<Store> {
  const { PULUMI_BACKEND_URL: url = "https:" } = env;
  const root = folderOfBackend(url);
  if (root) return folderStore(root);
  if (url.startsWith("postgres://")) return tableStore(new URL(url), env);
  if (url.startsWith("s3://")) {
    // AWS's client is slow to load.
    const { bucketStore } = await import("./bucket-store.js");
    return bucketStore(new URL(url), keyPrefix(new URL(url)), env);
  }
  throw new K3spanError(
    "refused",
    /^https?:/.test(url)
      ? "Pulumi Cloud keeps the history itself, and none of it can be deleted."
      : `k3span cannot delete from a backend at ${url.split(":")[0]}://. Give it a lifecycle rule for the prefixes .pulumi/history/ and .pulumi/backups/.`,
  );
}

function folderStore(root: string): Store {
  return {
    list(folder) {
      const absolute = path.join(root, folder);
      return Promise.resolve(existsSync(absolute) ? readdirSync(absolute) : []);
    },
    delete(files) {
      for (const file of files) rmSync(path.join(root, file), { force: true });
      return Promise.resolve();
    },
    close: () => Promise.resolve(),
  };
}

async function tableStore(url: URL, env: NodeJS.ProcessEnv): Promise<Store> {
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
  // Pulumi does not quote the name.
  const rows = sql(table.toLowerCase());
  const prefix = keyPrefix(url);
  return {
    async list(folder) {
      const start = prefix + folder;
      const found = await sql<
        { key: string }[]
      >`SELECT key FROM ${rows} WHERE strpos(key, ${start}) = 1`;
      return found.map(({ key }) => key.slice(start.length));
    },
    async delete(files) {
      await sql`DELETE FROM ${rows} WHERE key = ANY(${files.map((file) => prefix + file)})`;
    },
    close: () => sql.end({ timeout: 5 }),
  };
}

/** Pulumi puts the URL's path before each key, also where that is a database's name. */
function keyPrefix({ pathname }: URL): string {
  return decodeURIComponent(pathname)
    .replace(/^\/+/, "")
    .replace(/(?<=[^/])$/, "/");
}
