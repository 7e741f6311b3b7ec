import { K3spanError } from "../../core/errors";

/** The backend that cluster-builder's `POSTGRES_*` describe, once they name both a host and a database. */
export function postgresUrl(env: NodeJS.ProcessEnv): string | undefined {
  const { POSTGRES_HOST: host, POSTGRES_DATABASE: database, POSTGRES_USER: user } = env;
  if (!host || !database) return undefined;
  if (!user) {
    throw new K3spanError(
      "invalid-input",
      "POSTGRES_HOST and POSTGRES_DATABASE select a PostgreSQL backend, but POSTGRES_USER is not set.",
    );
  }
  const login = [user, env.POSTGRES_PASSWORD ?? ""].map(encodeURIComponent).join(":");
  const port = env.POSTGRES_PORT && !/:\d+$/.test(host) ? `:${env.POSTGRES_PORT}` : "";
  const mode = encodeURIComponent(env.POSTGRES_SSLMODE || "prefer");
  return `postgres://${login}@${host}${port}/${encodeURIComponent(database)}?sslmode=${mode}`;
}
