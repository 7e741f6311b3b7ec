// What tests do with the lab's hypervisor.
import { scriptPath } from "../../../dist/core/clouds/libvirt/script.js";
import { scriptCommand, scriptFileInput } from "../../../dist/core/host/script.js";
import { startHypervisor } from "../../lab/libvirt/index.mjs";
import { checkout } from "../../support/files.mjs";
import { succeeds } from "./cluster.mjs";
import { sharedLab } from "./shared-lab.mjs";

let starting;

/** One hypervisor for all test files. Each leaves it empty for the next. */
export function sharedHypervisor() {
  return (starting ??= start());
}

async function start() {
  const lab = await sharedLab();
  const hypervisor = await startHypervisor(lab);
  const virsh = async (...args) => (await succeeds(hypervisor.virsh(...args))).trim();
  const names = async (...args) => (await virsh(...args)).match(/(?<=^ *)\S+/gm)?.sort() ?? [];

  return {
    ...hypervisor,
    virsh,
    /** All that exists there. */
    async inventory() {
      const pools = await names("pool-list", "--all", "--name");
      const volumes = await Promise.all(pools.map((pool) => names("vol-list", pool)));
      const domains = await names("list", "--all", "--name");
      const networks = await names("net-list", "--all", "--name");
      return { domains, networks, pools, volumes: volumes.flat() };
    },
    /** Runs one of the product's scripts, as its Command would. */
    script: (name, action, data, options) =>
      lab.exec(["sh", "-c", scriptCommand(action)], {
        input: scriptFileInput(scriptPath(name), { subject: name, uri: hypervisor.uri, ...data }),
        timeoutMs: 120_000,
        ...options,
      }),
    /** Calls a function of automation/status/virtual-machines.ts in the lab, and gives what it says. */
    ask(name, deployment, nodes) {
      const program = `const { StackState } = require("./dist/automation/engine/state.js");
        const state = new StackState(JSON.parse(fs.readFileSync(0)));
        require("./dist/automation/status/virtual-machines.js")
          .${name}({ report: ({ node }) => console.log("unknown", node) }, state, ${JSON.stringify(nodes)})
          .then((nodes = []) => console.log("found", ...nodes))
          .catch((error) => console.log(error.name, error.message));`;
      const options = { cwd: checkout, input: JSON.stringify(deployment) };
      return succeeds(lab.exec(["node", "-e", program], options));
    },
  };
}
