const { existsSync } = require("node:fs");
const path = require("node:path");

const root = path.dirname(__dirname);

/** Loads a compiled file, or says how to get one. */
module.exports = function built(file) {
  const compiled = path.join(root, "dist", file);
  if (existsSync(compiled)) return require(compiled);
  console.error(`k3span is not built yet. Run "npm ci" in ${root}, then try again.`);
  process.exit(1);
};
