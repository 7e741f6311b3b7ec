import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { clusterFacts } from "../../../../dist/core/manifests/facts.js";
import { renderWorkloads } from "../../../../dist/core/manifests/render.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { workloadStackSchema } from "../../../../dist/core/spec/workload-schemas.js";
import { checkout } from "../../../support/files.mjs";

const root = join(checkout, "examples/workloads");

function configOf(name) {
  const { config } = parse(readFileSync(join(root, name, "Pulumi.dev.yaml"), "utf8"));
  return Object.fromEntries(
    Object.entries(config).map(([key, value]) => [key.replace("k3span:", ""), value]),
  );
}

function rendered(name) {
  const [config, folder] = [configOf(name), join(root, name)];
  const spec = config.cluster ? workloadStackSchema.parse(config) : checkSpec(config, folder);
  return renderWorkloads(spec, folder, () => clusterFacts("dev", spec));
}

describe("examples/workloads", () => {
  for (const name of readdirSync(root)) {
    it(`${name} renders, with nothing skipped`, () => {
      const { steps, notes } = rendered(name);
      assert.deepEqual([steps.length > 1, notes], [true, []]);
    });
  }

  it("takes MetalLB's pool from the nodes' addresses, after its release", () => {
    const pool = rendered("metallb").steps.find(({ id }) => id.startsWith("IPAddressPool"));
    assert.deepEqual(pool.object.spec.addresses, ["192.168.1.240-192.168.1.250"]);
    assert.ok(pool.needs.includes("HelmRelease/metallb-system/metallb"));
  });

  it("pins both parts of each CSI driver to its cloud", () => {
    const pins = Object.values(configOf("volumes").helm).map(({ values }) =>
      JSON.stringify(values)
        .match(/(?<="nodeSelector":{"k3span.io\/cloud":")\w+/g)
        .join(),
    );
    assert.deepEqual(pins, ["aws,aws", "hetzner,hetzner", "openstack,openstack"]);
  });

  it("is refused with Hetzner's controller and a node elsewhere", () => {
    const { nodes, reach, ...config } = configOf("hetzner");
    const mixed = {
      ...config,
      nodes: { ...nodes, barn: { role: "worker", host: "198.51.100.20" } },
    };
    assert.equal(reach, "private");
    assert.throws(
      () => checkSpec(mixed, root),
      /disable-cloud-controller: needs all nodes on one network, and barn/,
    );
  });
});
