import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chooseBackend } from "../../../../dist/automation/engine/backend.js";
import { folderWith } from "../../../support/files.mjs";

const postgres = {
  POSTGRES_HOST: "db.example",
  POSTGRES_DATABASE: "state",
  POSTGRES_USER: "pat",
  POSTGRES_PASSWORD: "p@ss/w#rd%",
};

function choose(env = {}, { login, settings, home = folderWith() } = {}) {
  const PULUMI_HOME = folderWith(
    login && { "credentials.json": JSON.stringify({ current: login }) },
  );
  return chooseBackend({ PULUMI_HOME, ...env }, { dir: "/project", settings }, home);
}

describe("the choice of a backend", () => {
  it("leaves it to Pulumi when the login is stored encrypted", () => {
    const PULUMI_HOME = folderWith({ "credentials.json": '{ "$pulumiSecureStore": 1 }' });
    const { isOwn, env } = choose({ PULUMI_HOME });
    assert.deepEqual([isOwn, env], [false, {}]);
  });

  it("goes by PULUMI_BACKEND_URL, then the project, then POSTGRES_*, then the login", () => {
    const [login, settings] = ["s3://login", { backend: { url: "file://./state" } }];
    const url = (...args) => choose(...args).env.PULUMI_BACKEND_URL;
    assert.equal(
      url({ ...postgres, PULUMI_BACKEND_URL: "s3://given" }, { login, settings }),
      "s3://given",
    );
    assert.equal(url(postgres, { login, settings }), "file:///project/state");
    assert.equal(url(postgres, { login }), "postgres://pat@db.example/state?sslmode=prefer");
    assert.equal(url({ POSTGRES_USER: "of another program" }, { login }), login);
    assert.equal(url({ PULUMI_ACCESS_TOKEN: "token" }), undefined);
  });

  it("keeps PostgreSQL's password out of the URL, wherever it was given", () => {
    const encoded = encodeURIComponent(postgres.POSTGRES_PASSWORD);
    for (const env of [
      postgres,
      { PULUMI_BACKEND_URL: `postgres://pat:${encoded}@db.example/state?sslmode=prefer` },
      { PULUMI_BACKEND_URL: `postgres://pat@db.example/state?password=${encoded}&sslmode=prefer` },
    ]) {
      assert.deepEqual(choose(env).env, {
        PULUMI_BACKEND_URL: "postgres://pat@db.example/state?sslmode=prefer",
      });
      assert.deepEqual(choose(env).secretEnv, { PGPASSWORD: postgres.POSTGRES_PASSWORD });
    }
    assert.throws(
      () => choose({ PULUMI_BACKEND_URL: "postgres://pat:a/b@db.example/state" }),
      ({ message }) => /Percent-encode/.test(message) && !message.includes("a/b"),
    );
  });

  it("generates a passphrase once, and only for its own backend", () => {
    const home = folderWith();
    choose(postgres, { home }).create();
    const own = choose({}, { home });
    assert.deepEqual([readdirSync(home), own.exists()], [[], false]);

    own.create();
    const file = join(home, "passphrase");
    const first = readFileSync(file, "utf8");
    own.create();
    assert.deepEqual([readFileSync(file, "utf8"), statSync(file).mode & 0o777], [first, 0o600]);
    assert.equal(own.env.PULUMI_CONFIG_PASSPHRASE_FILE, file);
  });

  it("never puts a new passphrase in the place of one that its stacks need", () => {
    const home = folderWith({ "state/.pulumi/stacks/k3span/farm.json": "{}" });
    const file = join(home, "passphrase");
    for (const env of [{}, { PULUMI_CONFIG_PASSPHRASE_FILE: file }])
      assert.throws(
        () => choose(env, { home }).create(),
        /passphrase is missing, and the state of farm/,
      );
    choose({ PULUMI_CONFIG_PASSPHRASE: "my own" }, { home }).create();
    assert.deepEqual(readdirSync(home), ["state"]);

    writeFileSync(file, "");
    assert.throws(() => choose({}, { home }).create(), /passphrase is empty/);
  });

  it("never encrypts a first stack with the empty passphrase that a power cut left", () => {
    const home = folderWith({ passphrase: "" });
    choose({}, { home }).create();
    assert.equal(readFileSync(join(home, "passphrase")).length, 43);
  });

  it("does not take a login that cannot be read for none, nor quote it", () => {
    const PULUMI_HOME = folderWith({ "credentials.json": '{"accessTokens": pul-hunter2' });
    assert.throws(
      () => choose({ PULUMI_HOME }),
      /^(?!.*hunter2).*credentials\.json cannot be read/,
    );
  });
});
