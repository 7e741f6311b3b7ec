// Spares a process of k3span's own the parts of Pulumi's SDK that it has no use for. The SDK's
// version is pinned, and the library leaves its callers' processes as they are.

/** The SDK loads TypeScript and npm, half of its start-up time, in case a function is serialized. */
exports.withoutSerializer = function withoutSerializer() {
  for (const name of ["serializeClosure", "codePaths"]) {
    const file = require.resolve(`@pulumi/pulumi/runtime/closure/${name}`);
    require.cache[file] ??= { id: file, loaded: true, exports: {} };
  }
};

/**
 * The SDK notes where each promise and resource was made, by the stack of an Error without a
 * message. That is a quarter of a large update's time, and 3 KB of state for each node.
 */
exports.withoutCallSites = function withoutCallSites() {
  Error.prepareStackTrace = (error, frames) =>
    [String(error), ...(error.message ? frames : [])].join("\n    at ");
};
