const built = require("../automation/built.js");

const { omitCreationStacks, stopDebugger } = built("components/sdk-internals.js");
omitCreationStacks();
stopDebugger();
built("core/start-folder.js");

// Pulumi downloads the plugin of every package below its entry point's folder, used or not, so
// this one is kept away from node_modules. Paths in a stack file still start at the project.
process.chdir("..");
module.exports = built("index.js");
