// Builds a cluster in the lab with the k3span command, runs the example app on it, and removes it all.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startLab } from "./lab/index.mjs";
import { checkout, folderWith } from "./support/files.mjs";

async function demo(lab) {
  const home = folderWith();
  // A home of its own keeps the demo out of any backend that the user is logged in to.
  const env = {
    HOME: home,
    K3SPAN_HOME: home,
    KUBECONFIG: join(home, "kubeconfig"),
    PULUMI_HOME: join(home, "pulumi"),
    PULUMI_BACKEND_URL: undefined,
    PULUMI_ACCESS_TOKEN: undefined,
    SSH_AUTH_SOCK: undefined,
  };
  const argvOf = (program, args) =>
    program === "k3span"
      ? ["node", "automation/k3span.js", ...args, "--cluster", "demo"]
      : [program, ...args];

  async function show(program, ...args) {
    console.log(`\n$ ${program} ${args.join(" ")}`);
    const child = lab.spawn(argvOf(program, args), { cwd: checkout, env, stdio: "inherit" });
    const [code] = await once(child, "exit");
    if (code !== 0) throw new Error(`${program} ${args[0]} failed.`);
  }

  const login = ["--ssh-user", lab.user, "--ssh-key", lab.keyPath];
  for (const [index, name] of ["main", "barn", "shed"].entries()) {
    const role = index === 0 ? "master" : "worker";
    await show(
      "k3span",
      "add-node",
      "--name",
      name,
      "--role",
      role,
      "--host",
      lab.hosts[index].address,
      ...login,
    );
  }
  await show("k3span", "deploy-manifests", "examples/visits");
  const { stdout } = await lab.exec(argvOf("k3span", ["kubeconfig"]), { cwd: checkout, env });
  writeFileSync(env.KUBECONFIG, stdout, { mode: 0o600 });
  await show("kubectl", "get", "nodes");
  await show("kubectl", "exec", "-n", "visits", "deploy/visitor", "--", "cat", "/data/visits");
  await show(
    "kubectl",
    "wait",
    "--for=condition=Available",
    "--timeout=120s",
    "apiservice/v1beta1.metrics.k8s.io",
  );
  await show("k3span", "check");
  await show("k3span", "destroy", "--yes");
}

try {
  const lab = await startLab({ hosts: 3, name: "demo" });
  // Ctrl-C ends the running command too, and that failure takes the lab down.
  process.on("SIGINT", () => undefined);
  await demo(lab).finally(() => lab.down());
} catch (error) {
  console.error(`demo: ${error.message}`);
  process.exitCode = 1;
}
