// What commands print with --json. Those left out print the library's result, whose type is saved.
const commands = {
  list: ["list"],
  status: ["status"],
  inventory: ["inventory"],
  kubeconfig: ["kubeconfig"],
  export: ["export"],
  env: ["env"],
  up: ["up", "--dry-run"],
  "add-node": [
    "add-node",
    "--dry-run",
    "--name",
    "shed",
    "--role",
    "worker",
    "--host",
    "10.200.0.99",
  ],
  "remove-node": ["remove-node", "--dry-run", "barn"],
  destroy: ["destroy", "--dry-run"],
  error: ["remove-node", "--dry-run", "no-such-node"],
};

function shapeOf(place, value) {
  if (Array.isArray(value))
    return [[place, "list"], ...value.flatMap((it) => shapeOf(`${place}[]`, it))];
  if (!(value instanceof Object)) return [[place, value === null ? "null" : typeof value]];
  return [
    [place, "object"],
    ...Object.entries(value).flatMap(([key, it]) => shapeOf(`${place}.${key}`, it)),
  ];
}

/** @param cluster the saved one, restored */
export async function jsonSurface(cluster) {
  const surface = [];
  for (const [name, words] of Object.entries(commands)) {
    const { stdout } = await cluster.k3span(...words, "--json");
    const answer = JSON.parse(stdout);
    if (answer.error && name !== "error") throw new Error(`${name}: ${answer.error.message}`);
    // Which variables are needed depends on the machine.
    surface.push(...shapeOf(name, answer).filter(([place]) => !place.startsWith("env.env.")));
  }
  return surface;
}
