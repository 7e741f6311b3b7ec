// Someone who follows a page of the manual in one shell: saves its files, types its commands, and
// sees the output that it shows.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { run } from "../../lab/lib/process.mjs";
import { checkout, folderWith } from "../../support/files.mjs";
import { succeeds, TestCluster } from "./cluster.mjs";
import { shell } from "./hosts.mjs";

/** Times, dates, sizes and the padding of tables differ from run to run. */
const steady = (line) =>
  line
    .replace(/\d+(\.\d+)? ?(s|[kKM]i?B|bytes)\b/g, "N")
    .replace(/\d{4}-\d\d-\d\d/g, "DATE")
    .replace(/ +/g, " ")
    .trim();

/** Gives hosts the user that the manual logs in as. */
export async function addManualsUser(lab, ...hosts) {
  const script = `useradd -m -p '*' ubuntu && cp -r ~${lab.user}/.ssh ~ubuntu && chown -R ubuntu ~ubuntu &&
    echo 'ubuntu ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ubuntu`;
  await Promise.all(hosts.map((host) => shell(lab, host, script)));
}

export class Reader extends TestCluster {
  #variables = join(folderWith({ variables: "" }), "variables");
  #lastOutput = "";

  /** @param own what the reader puts in for the page's addresses, beside the repository's */
  constructor(lab, own = {}) {
    super(lab, "farm", { ownBackend: false });
    // A reader would answer Pulumi's questions with yes.
    Object.assign(this.env, lab.clouds.credentials, { PULUMI_SKIP_CONFIRMATIONS: "true" });
    cpSync(lab.keyPath, join(this.home, ".ssh/id_ed25519"));
    this.own = [
      ["https://git.example.com/k3span.git", `file://${checkout}`],
      ["/home/you", this.home],
      ...Object.entries(own),
    ];
  }

  /** In the place of `npm install`, which takes minutes: links this checkout into the folder. */
  linkPackage() {
    const links = {
      k3span: ".",
      "@pulumi": "node_modules/@pulumi",
      ".bin/k3span": "automation/k3span.js",
    };
    mkdirSync(join(this.dir, "node_modules/.bin"), { recursive: true });
    for (const [name, target] of Object.entries(links))
      symlinkSync(join(checkout, target), join(this.dir, "node_modules", name));
    writeFileSync(join(this.dir, "package.json"), "{}");
    writeFileSync(this.#variables, `PATH=${this.dir}/node_modules/.bin:$PATH\n`);
  }

  /** Takes blocks of a page in turn, and gives what their commands printed. */
  async follow(blocks) {
    let printed = "";
    for (const { language, file, where, ...block } of blocks) {
      const text = this.own.reduce((it, [from, to]) => it.replaceAll(from, to), block.text);
      if (file) this.#save(file, text);
      else if (/^npm install /m.test(text)) await this.#install(text);
      else if (language === "sh") printed += this.#lastOutput = await this.type(text);
      else if (language === "text") this.#assertSaw(text, where);
      else assert.equal(language, "mermaid", `${where} is no file, command or output.`);
    }
    return printed;
  }

  /** Variables last from one call to the next. */
  type(commands) {
    const script = `exec 2>&1; . ${this.#variables}; set -ea -o pipefail\n${commands}\nexport -p >${this.#variables}`;
    return succeeds(this.run(["bash", "-c", script]));
  }

  /** The lab has no way to the registry, so this runs outside it. */
  async #install(commands) {
    const folder = join(folderWith(), "folder");
    const settings = ["npm_config_prefer_offline=true", "npm_config_audit=false"];
    await run(["env", "-C", this.dir, ...settings, "bash", "-ec", `${commands}\npwd >${folder}`]);
    this.dir = readFileSync(folder, "utf8").trim();
  }

  #save(name, text) {
    const file = join(this.dir, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  /** A page may leave lines out, and marks that with "…". */
  #assertSaw(shown, where) {
    const seen = this.#lastOutput.split("\n").map(steady);
    const missing = shown
      .split("\n")
      .filter((line) => line !== "…" && line !== "" && !seen.includes(steady(line)));
    assert.deepEqual(missing, [], `${where} shows what was not printed:\n${this.#lastOutput}`);
  }
}
