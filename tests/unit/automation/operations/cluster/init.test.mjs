import assert from "node:assert/strict";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
} from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { ensureProject, findProject } from "../../../../../dist/automation/engine/project.js";
import { ClusterManager } from "../../../../../dist/automation/index.js";
import { checkout, folderWith } from "../../../../support/files.mjs";

const read = (...path) => readFileSync(join(...path), "utf8");
const init = (dir, more) =>
  new ClusterManager({ dir, home: folderWith() }).init({ cluster: "farm", ...more });
const filesIn = (dir) =>
  readdirSync(dir, { recursive: true })
    .map((name) => join(dir, name))
    .filter((file) => !lstatSync(file).isDirectory())
    .sort();

async function warningsOf(dir) {
  const warnings = [];
  await init(dir, { onProgress: ({ step }) => warnings.push(step) });
  return warnings;
}

function assertRunsThisCheckout(dir) {
  const { resolve } = createRequire(join(dir, "program/main.js"));
  assert.ok(read(resolve("k3span/program")).includes(join(checkout, "program/main.js")));
  assert.equal(
    resolve("@pulumi/pulumi/cmd/run"),
    realpathSync(join(checkout, "node_modules/@pulumi/pulumi/cmd/run/index.js")),
  );
}

describe("the project that init writes", () => {
  it("is all listed, also by a dry run, and names nothing of this machine", async () => {
    const dir = folderWith();
    const planned = await init(dir, { dryRun: true });
    assert.deepEqual(filesIn(dir), []);
    const { files } = await init(dir);
    assert.deepEqual(files, planned.files);
    assert.deepEqual(filesIn(dir), files.sort());
    for (const file of files)
      assert.ok(lstatSync(file).isFile() && !read(file).includes(checkout), file);
    assert.equal(read(dir, ".gitignore"), "node_modules/\n");
    assert.equal((await init(dir, { cluster: "second" })).files.length, 2);
  });

  it("asks no registry for k3span, and says how to depend on it", async () => {
    const dir = folderWith();
    assert.match((await warningsOf(dir)).join(), /"npm install" and k3span's Git URL/);
    assert.deepEqual(JSON.parse(read(dir, "package.json")), { private: true });
  });

  it("requires what the package exports", () =>
    assert.equal(
      createRequire(import.meta.url).resolve("k3span/program"),
      join(checkout, "program/main.js"),
    ));

  it("keeps what a package.json and a .gitignore have", async () => {
    const manifest = { name: "shop", type: "module", dependencies: { yaml: "^2" } };
    const dir = folderWith({
      "package.json": JSON.stringify(manifest, null, "\t"),
      ".gitignore": "*.log",
    });
    await init(dir);
    assert.equal(read(dir, "package.json"), JSON.stringify(manifest, null, "\t"));
    assert.equal(read(dir, ".gitignore"), "*.log\nnode_modules/\n");
    assert.equal(JSON.parse(read(dir, "program/package.json")).type, "commonjs");
  });

  it("keeps the user's own way to get k3span", async () => {
    const manifest = '{"devDependencies":{"k3span":"file:k3span.tgz"}}';
    const dir = folderWith({ "package.json": manifest });
    assert.deepEqual(await warningsOf(dir), []);
    assert.equal(read(dir, "package.json"), manifest);
  });

  it("adds only a stack file and the schema to a project of the user's making", async () => {
    const dir = folderWith({ "Pulumi.yaml": "name: k3span", "program/main.js": "// mine" });
    const { files, file, schemaFile } = await init(dir);
    assert.deepEqual(files, [schemaFile, file]);
  });

  for (const [name, message] of [
    ["package.json", /package.json is not a JSON object/],
    ["program/main.js", /main.js is not k3span's/],
  ]) {
    it(`is not begun over a foreign ${name}`, async () => {
      const dir = folderWith({ [name]: "// mine" });
      await assert.rejects(init(dir), message);
      assert.deepEqual(filesIn(dir), [join(dir, name)]);
    });
  }

  it("runs without npm install once k3span has used it", async () => {
    const dir = folderWith();
    await init(dir);
    ensureProject(findProject(dir));
    assertRunsThisCheckout(dir);
  });

  it("leaves an installed k3span alone, also one of a parent folder", async () => {
    const dir = join(
      folderWith({ "node_modules/k3span/package.json": "{}", "farm/a": "" }),
      "farm",
    );
    await init(dir);
    ensureProject(findProject(dir));
    assert.ok(!existsSync(join(dir, "node_modules")));
  });

  it("takes the place of an earlier release's, which other commands leave alone", async () => {
    const entry = 'module.exports = require("/opt/k3span/program/main.js");\n';
    const dir = folderWith({ "Pulumi.yaml": "name: k3span", "program/main.js": entry });
    const oldSdk = folderWith({ "package.json": "{}" });
    mkdirSync(join(dir, "node_modules/@pulumi"), { recursive: true });
    symlinkSync(oldSdk, join(dir, "node_modules/@pulumi/pulumi"));
    ensureProject(findProject(dir));
    assert.equal(read(dir, "program/main.js"), entry);

    await init(dir);
    assert.doesNotMatch(read(dir, "program/main.js"), /\/opt/);
    assertRunsThisCheckout(dir);
    assert.deepEqual(readdirSync(oldSdk), ["package.json"]);
  });
});
