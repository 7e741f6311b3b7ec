/**
 * Pulumi's SDK loads TypeScript and npm in case a function is serialized, which takes half of its
 * start-up time. This leaves them out. It is for k3span's own processes: a library's caller may
 * need them. The SDK's version is pinned.
 */
export function withoutSerializer(): void {
  for (const name of ["serializeClosure", "codePaths"]) {
    const id = require.resolve(`@pulumi/pulumi/runtime/closure/${name}`);
    require.cache[id] ??= { id, loaded: true, exports: {} } as NodeJS.Module;
  }
}
