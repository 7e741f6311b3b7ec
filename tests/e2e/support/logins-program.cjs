// A Pulumi program that logs in to each of the given nodes, through the command provider and
// through k3span's own client, and installs nothing.
const { remote } = require("@pulumi/command");
const { edgeMachine } = require("../../../dist/components/clouds/edge.js");
const {
  pinConnection,
  storedConnection,
} = require("../../../dist/components/nodes/pinned-connection.js");
const { checkSpec } = require("../../../dist/core/spec/check.js");
const { plannedNodes } = require("../../../dist/core/spec/plan.js");
const { RemoteShell } = require("../../../dist/core/host/runner.js");

module.exports = (nodes) =>
  Object.fromEntries(
    Object.entries(nodes).map(([name, given]) => {
      const spec = checkSpec({ nodes: { [name]: { role: "master", ...given } } }, process.cwd());
      const { connection } = pinConnection(name, name, edgeMachine(plannedNodes(spec)[0]));
      const command = new remote.Command(name, {
        connection,
        create: "id -un",
        addPreviousOutputInEnv: false,
      });
      const outcome = storedConnection(command).apply(async (login) => ({
        provider: command.stdout,
        own: (await new RemoteShell({}, name, login).exec("id -un", "")).trim(),
        hostKey: login.hostKey,
      }));
      return [name, outcome];
    }),
  );
