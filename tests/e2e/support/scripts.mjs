// Runs the real host scripts over real SSH, without Pulumi.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { nodeConfig } from "../../../dist/core/k3s/config.js";
import { keptScriptInput, scriptCommand, scriptInput } from "../../../dist/core/host/script.js";
import { sendScripts } from "../../../dist/core/host/kept-scripts.js";
import { installData, serviceData } from "../../../dist/core/host/node-data.js";
import { preflightData } from "../../../dist/core/host/preflight.js";
import { defaults } from "../../../dist/core/spec/plan.js";
import { checkout } from "../../support/files.mjs";

export class ScriptedNode {
  /** `settings` are over those of a master in a private network. */
  constructor(lab, host, settings = {}) {
    this.lab = lab;
    this.host = host;
    this.settings = {
      name: "odd",
      role: "master",
      clusterId: "cluster",
      release: lab.versions.at(-1),
      timeouts: { ...defaults.timeouts, start: 240 },
      token: "the-token-of-this-cluster",
      secret: "secret",
      userConfig: {},
      serverConfig: {},
      backend: "vxlan",
      etcd: false,
      onCloud: false,
      offline: false,
      ...settings,
    };
  }

  /** Resolves to `{ code, stdout, stderr }`. `data` is over the node's own, and may have `is_new: false`. */
  async run(script, action, { user = this.lab.user, address = this.host.address, ...data } = {}) {
    const options = [
      "StrictHostKeyChecking=no",
      "UserKnownHostsFile=/dev/null",
      "LogLevel=ERROR",
      "ConnectTimeout=20",
    ];
    const ssh = ["ssh", "-F", "none", "-i", this.lab.keyPath, ...options.map((it) => `-o${it}`)];
    const own = script === "host" ? {} : serviceData({ ...this.settings, config: this.config() });
    const all = { ...this.data(), ...own, ...data };
    // As a node's Commands do, these run the copy that the host keeps.
    const isKept = ["install", "start", "uninstall"].includes(action);
    if (isKept && action !== "uninstall") {
      let sent;
      const run = async (name, verb, more) =>
        (sent = await this.run(name, verb, { user, address, ...data, ...more.data }));
      await sendScripts({ data: all, run }, this.settings.timeouts, { isNew: all.is_new ?? true });
      if (sent.code !== 0) return sent;
    }
    return this.lab.exec([...ssh, `${user}@${address}`, scriptCommand(action)], {
      input: (isKept ? keptScriptInput : scriptInput)(script, all),
      timeoutMs: 300_000,
    });
  }

  /** Resolves as `run` does. `joined` is what `checkJoinedNode` takes. */
  checkNetwork(joined) {
    const { user, keyPath } = this.lab;
    const login = { host: this.host.address, user, privateKey: readFileSync(keyPath, "utf8") };
    return this.lab.exec(["node", join(checkout, "tests/e2e/support/join-check.mjs")], {
      input: JSON.stringify({ login, data: this.data(), joined }),
    });
  }

  data() {
    const forHost = { ...installData(this.settings), ...preflightData(this.settings) };
    return { node: this.settings.name, sudo_password: "", ...forHost };
  }

  config() {
    const { token, server, userConfig } = this.settings;
    return nodeConfig({
      ...this.settings,
      reach: "private",
      host: this.host.address,
      privateAddresses: [this.host.address],
      publicAddresses: [this.host.address],
      membership: { token, server: server ?? null },
      taints: [],
      clusterConfig: {},
      nodeConfig: userConfig,
    });
  }
}
