// A cluster whose nodes are light hosts (tests/lab/light), each described by itself.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { jsonOf, succeeds, TestCluster } from "./cluster.mjs";
import { shell } from "./hosts.mjs";

// Cordoned, since pods that fail to pull their images would only take the machine's time.
// Without metrics-server, since some manifests bring a metrics API of their own.
const START_SERVER = `curl -sfL https://get.k3s.io | sh -s - server --disable metrics-server &&
  timeout 120 sh -c 'until k3s kubectl cordon "$(hostname)"; do sleep 1; done'`;

/** A real API server on the light hosts' carrier. A master at the carrier's address hands out its kubeconfig. */
export function startApiServer(lab, carrier) {
  return shell(lab, carrier, START_SERVER);
}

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

  /** For a master of `startApiServer`. Otherwise k3span would wait for k3s to bring that add-on. */
  withoutMetricsServer() {
    this.settings.k3s.config.disable = ["metrics-server"];
    return this;
  }

  /** Writes a stack file that names a file of nodes. */
  describe(keys) {
    writeFileSync(join(this.dir, "nodes.yaml"), stringify(this.nodes));
    this.configure({ ...this.settings, ssh: this.ssh, nodesFile: "nodes.yaml", ...keys });
    return this;
  }

  async apply(...flags) {
    return jsonOf(this.k3span("up", "--yes", "--json", "--dir", ".", ...flags));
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
