// Real state backends, on the lab's loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../../support/files.mjs";
import { eventually, succeeds } from "./cluster.mjs";
import { folderOf } from "./programs.mjs";

function serve(lab, argv, options) {
  const server = lab.spawn(argv, { stdio: "ignore", ...options });
  const ended = once(server, "exit");
  return () => (server.kill("SIGINT"), ended);
}

export async function startPostgres(lab, password) {
  const bin = await folderOf("initdb");
  const folder = folderWith({ password });
  const data = join(folder, "data");
  // PostgreSQL refuses to run as root.
  const tool = (name) => ["unshare", "--map-user=65534", "--map-group=65534", join(bin, name)];
  const login = ["-U", "builder", "-A", "scram-sha-256", "--pwfile", join(folder, "password")];
  await succeeds(
    lab.exec([...tool("initdb"), "--no-sync", "--no-locale", "-E", "UTF8", "-D", data, ...login]),
  );
  const stop = serve(lab, [
    ...tool("postgres"),
    "-D",
    data,
    "-F",
    "-h",
    "127.0.0.1",
    "-p",
    "5432",
    "-k",
    "",
  ]);
  await eventually(() =>
    assert.match(readFileSync(join(data, "postmaster.pid"), "utf8"), /^ready/m),
  );
  return {
    url: `postgres://builder:${encodeURIComponent(password)}@127.0.0.1:5432/postgres?sslmode=disable`,
    variables: {
      POSTGRES_USER: "builder",
      POSTGRES_PASSWORD: password,
      POSTGRES_HOST: "127.0.0.1",
      POSTGRES_DATABASE: "postgres",
    },
    stop,
  };
}

export async function startS3(lab) {
  const endpoint = "http://127.0.0.1:5555";
  const env = {
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const moto = join(await folderOf("moto_server"), "moto_server");
  const stop = serve(lab, [moto, "-H", "127.0.0.1", "-p", "5555"], { env });
  await eventually(() => succeeds(lab.exec(["curl", "-fsS", "-X", "PUT", `${endpoint}/state`])));
  return {
    url: `s3://state?endpoint=${endpoint}&s3ForcePathStyle=true&region=us-east-1`,
    env,
    stop,
  };
}
