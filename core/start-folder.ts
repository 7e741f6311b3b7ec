/** Where the engine started this program, and starts its providers. k3span's own program then leaves it. */
export const startFolder = process.cwd();
