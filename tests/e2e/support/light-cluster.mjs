// A cluster whose nodes are light hosts (tests/lab/light), each described by itself.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { succeeds, TestCluster } from "./cluster.mjs";

export class LightCluster extends TestCluster {
  /** The first address is the master's. `ssh` is the login of all. */
  constructor(lab, name, { addresses, ssh }) {
    super(lab, name, { ownBackend: false });
    this.addresses = addresses;
    this.ssh = ssh;
    this.nodes = Object.fromEntries(
      addresses.map((host, index) => [
        `node-${index}`,
        { role: index === 0 ? "master" : "worker", host, labels: { rack: `r${index % 20}` } },
      ]),
    );
    this.settings = {
      reach: "private",
      k3s: { version: lab.versions.at(-1), config: { "cluster-cidr": "10.32.0.0/13" } },
    };
  }

  run(argv, options) {
    return super.run(argv, { timeoutMs: 1_800_000, ...options });
  }

  /** Writes a stack file that names a file of nodes. */
  describe(keys) {
    writeFileSync(join(this.dir, "nodes.yaml"), stringify(this.nodes));
    this.configure({ ...this.settings, ssh: this.ssh, nodesFile: "nodes.yaml", ...keys });
    return this;
  }

  async apply(...flags) {
    return JSON.parse(await succeeds(this.k3span("up", "--yes", "--json", "--dir", ".", ...flags)));
  }

  addWorker(host) {
    return succeeds(this.addNode({ role: "worker", host, ssh: this.ssh }));
  }

  /** The state's resources, with their secrets. */
  async resources() {
    const env = {
      PULUMI_BACKEND_URL: `file://${this.stateDir}`,
      PULUMI_CONFIG_PASSPHRASE_FILE: join(this.home, ".k3span/passphrase"),
    };
    const stack = `organization/k3span/${this.name}`;
    const argv = ["pulumi", "stack", "export", "--show-secrets", "--stack", stack];
    const exported = await succeeds(this.lab.exec(argv, { env: { ...this.env, ...env } }));
    return JSON.parse(exported).deployment.resources;
  }
}
