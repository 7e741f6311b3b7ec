// Seeded samples of any text, as readers that k3span has no part in find it: PyYAML, expat and Ansible.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { inventoryFormats } from "../../dist/automation/inventory/formats.js";
import { domainXml, fitsXml, tagsXml } from "../../dist/core/clouds/libvirt/xml.js";
import { serviceData } from "../../dist/core/host/node-data.js";
import { defaults } from "../../dist/core/spec/plan.js";
import { anyText, throughShell } from "../support/any-text.mjs";
import { folderWith } from "../support/files.mjs";
import { condaPrefix } from "./support/programs.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("any text, to other readers", () => {
  const texts = fc
    .sample(anyText, { seed: 9, numRuns: 300 })
    .filter((text) => !text.includes("\0"));
  let bin;

  before(async () => (bin = join(await condaPrefix(["ansible-core"]), "bin")));

  /** `expression` of the `document`, in Python. */
  function python(expression, document) {
    const program = `import json, sys, yaml, xml.etree.ElementTree as xml
document = sys.stdin.buffer.read()
print(json.dumps(${expression}))`;
    return JSON.parse(execFileSync(join(bin, "python"), ["-c", program], { input: document }));
  }

  it("is the same in config.yaml and registries.yaml", () => {
    const config = { "kubelet-arg": texts };
    const entries = texts.map((text) => [text, { auth: { password: text } }]);
    const registries = { configs: Object.fromEntries(entries) };
    const data = throughShell(
      serviceData({ config, registries, token: "t", timeouts: defaults.timeouts }),
    );
    assert.deepEqual(python("yaml.safe_load(document)", data.config), config);
    assert.deepEqual(python("yaml.safe_load(document)", data.registries), registries);
  });

  it("is the same in libvirt's XML", () => {
    const fitting = texts.filter(fitsXml);
    const tags = Object.fromEntries(fitting.map((text) => [text, text]));
    const name = fitting.join("");
    const data = throughShell({
      tags: tagsXml(tags),
      domain: domainXml("kvm", { domain: name, network: name, settings: {} }),
    });
    assert.deepEqual(
      python("{t.get('key'): t.get('value') for t in xml.fromstring(document)}", data.tags),
      tags,
    );
    const names =
      "[(d := xml.fromstring(document)).findtext('name'), d.find('.//source').get('network')]";
    assert.deepEqual(python(names, data.domain), [name, name]);
  });

  const names = texts.map((_, index) => `n${index}`);
  const inventory = {
    hosts: Object.fromEntries(texts.map((text, index) => [names[index], { ansible_host: text }])),
    groups: { worker: names },
  };

  for (const format of ["ini", "yaml", "json"]) {
    it(`is the same in an Ansible inventory as ${format}, and is no template`, () => {
      const read = (name) => `{{ hostvars.${name}.ansible_host | string | b64encode }}`;
      const task = { debug: { msg: `<${names.map(read).join(" ")}>` } };
      const folder = folderWith({
        [`hosts.${format}`]: inventoryFormats[format](inventory),
        "play.json": JSON.stringify([{ hosts: "localhost", gather_facts: false, tasks: [task] }]),
      });
      const output = execFileSync(
        join(bin, "ansible-playbook"),
        ["-i", `hosts.${format}`, "play.json"],
        {
          cwd: folder,
          env: {
            PATH: process.env.PATH,
            HOME: folder,
            LC_ALL: "C.UTF-8",
            ANSIBLE_INVENTORY_UNPARSED_FAILED: "1",
          },
          encoding: "utf8",
          stdio: ["ignore", "pipe", "pipe"],
        },
      );
      const found = /"<(.*)>"/.exec(output)[1].split(" ");
      assert.deepEqual(
        found.map((text) => Buffer.from(text, "base64").toString()),
        texts,
      );
    });
  }

  it("is the same in a shell's inventory", () => {
    const variables = texts.map((_, index) => `"$WORKER_${index}"`).join(" ");
    const input = `${inventoryFormats.shell(inventory)}printf '%s\\0' ${variables}`;
    const output = execFileSync("sh", { input, cwd: folderWith(), encoding: "utf8" });
    assert.deepEqual(output.split("\0").slice(0, -1), texts);
  });
});
