import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { parse } from "yaml";
import { inventoryFormats } from "../../../../dist/automation/inventory/formats.js";
import { groupsOf } from "../../../../dist/automation/inventory/groups.js";

const nodes = {
  "gpu-pool-10": { role: "worker", cloud: "aws", group: "gpu-pool" },
  "gpu-pool-2": { role: "worker", cloud: "aws", group: "gpu-pool" },
  path: { role: "master", cloud: "edge" },
  no: { role: "ha", cloud: "edge", group: "worker" },
};
const hosts = Object.fromEntries(
  Object.keys(nodes).map((name, index) => [
    name,
    { ansible_host: `198.51.100.${index}`, ansible_user: "007" },
  ]),
);
const inventory = { hosts, groups: groupsOf(nodes) };

describe("an inventory", () => {
  it("groups by role, cloud and group, under names that do not collide", () => {
    const pool = ["gpu-pool-2", "gpu-pool-10"];
    assert.deepEqual(inventory.groups, {
      master: ["path"],
      ha: ["no"],
      server: ["path", "no"],
      worker: pool,
      aws: pool,
      edge: ["no", "path"],
      gpu_pool: pool,
      group_worker: ["no"],
    });
  });

  it("keeps text as text for Ansible's readers", () => {
    assert.deepEqual(parse(inventoryFormats.yaml(inventory), { version: "1.1" }).all.hosts, hosts);
    assert.match(
      inventoryFormats.ini(inventory),
      /^no ansible_host=198\.51\.100\.3 ansible_user='"007"'$/m,
    );
  });

  it("sets numbered variables in a shell, and no others", () => {
    const script = `${inventoryFormats.shell(inventory)}echo "$WORKER_0 $WORKER_1_NAME $MASTER_0 $PATH"`;
    assert.equal(
      execFileSync("sh", ["-c", script]).toString(),
      `198.51.100.1 gpu-pool-10 198.51.100.2 ${process.env.PATH}\n`,
    );
  });
});
