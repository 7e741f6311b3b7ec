import { spawn } from "node:child_process";
import { delimiter, join } from "node:path";
import { engineEnv } from "../engine/index.mjs";
import { inGroup, memberGroup } from "./cgroups.mjs";
import { inHub } from "./network.mjs";
import { collect } from "./process.mjs";
import { resolverDir } from "./services.mjs";

const USE_RESOLVER_AND_RUN = `for file in "$1"/*; do
  mount --bind "$file" "/etc/\${file##*/}" || exit 125
done
shift; exec "$@"`;

/** Starts a command in the hub. Every wrapper execs, so the child's pid is the command's own. */
export function spawnInLab(layout, tools, argv, { env, ...options } = {}) {
  const [program, ...args] = [
    ...inGroup(memberGroup(layout, "exec")),
    ...inHub(layout),
    ...["unshare", "--mount", "--propagation", "slave"],
    ...["sh", "-c", USE_RESOLVER_AND_RUN, "lab", resolverDir(layout)],
    ...argv,
  ];
  return spawn(program, args, { ...options, env: environment(layout, tools, env) });
}

export async function execInLab(layout, tools, argv, { cwd, env, input, timeoutMs } = {}) {
  // A process group of its own lets a timeout end the command's children too.
  const child = spawnInLab(layout, tools, argv, { cwd, env, detached: Boolean(timeoutMs) });
  let note = "";
  const giveUp = () => {
    note = `lab: killed after ${timeoutMs} ms\n`;
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group has ended, and a daemon that left it holds the pipes.
    }
    child.stdout.destroy();
    child.stderr.destroy();
  };
  const timer = timeoutMs ? setTimeout(giveUp, timeoutMs) : undefined;
  const result = await collect(child, input).finally(() => clearTimeout(timer));
  return { ...result, stderr: result.stderr + note };
}

function environment(layout, tools, overrides) {
  // No proxy of the caller's is reachable from the hub.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(https?|all)_proxy$/i.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    K3SPAN_LAB_NAME: layout.name,
    NODE_EXTRA_CA_CERTS: layout.caCert,
    SSL_CERT_FILE: layout.caCert,
    CURL_CA_BUNDLE: layout.caCert,
    ...overrides,
  };
  const { engine, kubernetes } = tools;
  return {
    ...env,
    ...(engine && engineEnv(engine, env.PULUMI_HOME || layout.pulumiHome)),
    ...overrides,
    PATH: [engine?.binDir, join(kubernetes, "client"), env.PATH].filter(Boolean).join(delimiter),
  };
}
