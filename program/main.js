require("./lean-sdk.js").withoutCallSites();
// Pulumi downloads the plugin of every package below its entry point's folder, used or not, so
// this one is kept away from node_modules. Paths in a stack file still start at the project.
process.chdir("..");
module.exports = require("../automation/built.js")("index.js");
