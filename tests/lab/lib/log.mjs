export function log(message) {
  process.stderr.write(`lab: ${message}\n`);
}
