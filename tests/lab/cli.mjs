import { once } from "node:events";
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { attachLab, removeLab, startLab } from "./lib/lab.mjs";
import { prepare } from "./lib/prepare.mjs";

const USAGE = `Usage: lab COMMAND
  up [--hosts N]     boot N fresh hosts (default 3) and print them as JSON
  exec -- COMMAND…   run a command where the hosts are reachable
  down               remove the lab
  prepare            only fill the cache`;

class UsageError extends Error {}

function parse(args, options = {}) {
  try {
    return parseArgs({ args, options }).values;
  } catch (error) {
    throw new UsageError(error.message);
  }
}

const commands = {
  async up(args) {
    const { hosts: count } = parse(args, { hosts: { type: "string", default: "3" } });
    if (!/^\d+$/.test(count)) throw new UsageError(`--hosts takes a number, not "${count}".`);
    const { user, keyPath, hosts } = await startLab({ hosts: Number(count) });
    const listed = hosts.map(({ name, address }) => ({ name, address }));
    process.stdout.write(`${JSON.stringify({ user, keyPath, hosts: listed })}\n`);
  },

  async exec(args) {
    const argv = args[0] === "--" ? args.slice(1) : args;
    if (argv.length === 0) throw new UsageError("exec needs a command.");
    // INIT_CWD is inherited, so it is the caller's folder only when npm ran this very script.
    const cwd = process.env.npm_lifecycle_event === "lab" ? process.env.INIT_CWD : undefined;
    const lab = await attachLab();
    const child = lab.spawn(argv, {
      cwd,
      env: { npm_lifecycle_event: undefined },
      stdio: "inherit",
    });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      // A terminal already sends Ctrl-C to the child, and Pulumi treats a second one as "abort".
      const reachesChild = signal === "SIGINT" && process.stdin.isTTY;
      process.on(signal, () => reachesChild || child.kill(signal));
    }
    const [code, signal] = await once(child, "exit");
    process.exitCode = code ?? 128 + constants.signals[signal];
  },

  async down(args) {
    parse(args);
    await removeLab();
  },

  async prepare(args) {
    parse(args);
    await prepare();
  },
};

try {
  const [command, ...args] = process.argv.slice(2);
  if (!Object.hasOwn(commands, command)) {
    throw new UsageError(command ? `Unknown command "${command}".` : "No command given.");
  }
  await commands[command](args);
} catch (error) {
  const misuse = error instanceof UsageError;
  process.stderr.write(`lab: ${error.message}\n${misuse ? `${USAGE}\n` : ""}`);
  process.exitCode = misuse ? 2 : 1;
}
