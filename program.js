// Pulumi moves to its entry point's folder, and paths in a stack file start here, not in dist/.
module.exports = require("./automation/built.js")("index.js");
