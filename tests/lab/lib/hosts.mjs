import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { chmod, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { inGroup, killGroup, memberGroup, processesIn, unlessGone } from "./cgroups.mjs";
import { LAB_USER, source } from "./layout.mjs";
import { namespacePath, plugIn, RESOLV_CONF, unplug } from "./network.mjs";
import { collect, hasExited, lastLines, run, startDetached, waitUntil } from "./process.mjs";

const HOST_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Gives a host an empty disk: an overlay on the cached root, with the files that make it itself. */
export async function createHost(layout, tools, host) {
  const dir = layout.hostDir(host);
  await rm(dir, { recursive: true, force: true });
  for (const folder of ["upper", "work", "root"]) {
    await mkdir(join(dir, folder), { recursive: true });
    await chmod(join(dir, folder), 0o755);
  }
  await symlink(tools.root, join(dir, "base"));
  // containerd cannot put its overlays on another overlay, so /var/lib is a plain folder.
  await run(["cp", "-a", join(tools.root, "var/lib"), join(dir, "var-lib")]);

  const files = {
    "etc/hostname": `${host.name}\n`,
    "etc/hosts": `127.0.0.1 localhost\n127.0.1.1 ${host.name}\n::1 localhost\n`,
    "etc/machine-id": `${randomUUID().replaceAll("-", "")}\n`,
    "etc/resolv.conf": RESOLV_CONF,
    "etc/ssl/certs/ca-certificates.crt": readFileSync(layout.caCert),
    "usr/local/share/ca-certificates/k3span-lab.crt": readFileSync(layout.caCert),
    [`usr/lib/k3span-lab/${LAB_USER}.pub`]: readFileSync(`${layout.sshKey}.pub`),
    ...(tools.releases.real && imagesForRealK3s(tools.releases)),
  };
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, "upper", path)), { recursive: true });
    await writeFile(join(dir, "upper", path), content);
  }
  await run(["cp", "-R", `${source("host/files")}/.`, join(dir, "upper")]);
  await run(["chmod", "-R", "u=rwX,go=rX", join(dir, "upper")]);
}

/** A real k3s would pull its images, and hosts have no uplink. So it finds them at each start. */
function imagesForRealK3s({ versions, folders }) {
  const folder = folders[versions[0]];
  const archive = readdirSync(folder).find((file) => file.startsWith("k3s-airgap-images"));
  if (!archive) throw new Error(`K3SPAN_LAB_K3S: no image archive in ${folder}.`);
  const own = "/usr/lib/k3span-lab";
  const dropIn = `[Service]
ExecStartPre=install -D -t /var/lib/rancher/k3s/agent/images ${own}/images.tar ${own}/${archive}
`;
  return {
    [`${own}/${archive}`]: readFileSync(join(folder, archive)),
    "usr/lib/systemd/system/k3s.service.d/lab.conf": dropIn,
    "usr/lib/systemd/system/k3s-agent.service.d/lab.conf": dropIn,
  };
}

/** Resolves when the host accepts SSH logins. */
export async function bootHost(layout, tools, host) {
  if (initOf(layout, host)) return;
  await powerOffHost(layout, host);
  await plugIn(layout, host);
  await startContainer(layout, tools, host);
}

/** Boots a host whose network namespace exists, and resolves when it accepts SSH logins. */
export async function startContainer(layout, tools, host) {
  const dir = layout.hostDir(host);
  const consoleLog = join(dir, "console.log");
  const container = startDetached(
    [
      ...inGroup(memberGroup(layout, host.name)),
      ...["unshare", "--mount", "--propagation", "private", "sh", source("host/boot.sh")],
      ...[
        host.name,
        dir,
        readlinkSync(join(dir, "base")),
        tools.kubernetes,
        tools.bundled ?? "",
        namespacePath(layout, host.name),
      ],
    ],
    consoleLog,
  );
  // An agent that its server refuses never ends its start, and so neither does the boot.
  const probe = `if [ -x /sbin/openrc-run ]; then grep -qs default /run/openrc/softlevel && rc-service -q lab-host status
    else [ -e /etc/systemd/system/k3s-agent.service ] && limit=10 || limit=120
      timeout $limit systemctl is-system-running --wait; systemctl is-active --quiet ssh; fi`;
  try {
    await waitUntil("sshd", 120, async () => {
      if (hasExited(container)) throw new Error("Its container stopped.");
      return initOf(layout, host) && (await runOnHost(layout, host, probe)).code === 0;
    });
  } catch (error) {
    const output = lastLines(readFileSync(consoleLog, "utf8"));
    throw new Error(`${host.name} did not boot. ${error.message}\n${output}`, { cause: error });
  }
}

export async function powerOffHost(layout, host) {
  // The cable goes first, so that peers see silence rather than closed connections.
  await unplug(layout, host);
  await killGroup(memberGroup(layout, host.name));
}

export function runOnHost(layout, host, script) {
  const init = initOf(layout, host);
  if (!init) throw new Error(`${host.name} is not running.`);
  // The script goes by stdin, so that a search of command lines for a secret does not find itself.
  const shell = ["sh", "-c", 'umask 022; eval "$(cat)"'];
  const child = spawn("nsenter", ["--target", String(init), "--all", ...shell], {
    // What a test's own kubectl leaves must not count as left by k3span.
    env: { PATH: HOST_PATH, HOME: "/root", LANG: "C.UTF-8", KUBECACHEDIR: "/run/k3span-lab/kube" },
  });
  return collect(child, script);
}

export async function runOnHostOrThrow(layout, host, script) {
  const { code, stderr } = await runOnHost(layout, host, script);
  if (code !== 0) throw new Error(`${host.name}: ${script} exited with ${code}:\n${stderr}`);
}

/** Sets whether `modprobe`, `modinfo` and flannel find a kernel module. */
export function setModule(layout, host, module, present) {
  const script = `cd /usr/lib/k3span-lab && mkdir -p no-modules &&
    ${present ? "rm -f" : "touch"} no-modules/${module} && ./list-modules.sh`;
  return runOnHostOrThrow(layout, host, script);
}

function initOf(layout, host) {
  return processesIn(memberGroup(layout, host.name)).find((pid) => {
    const status = String(unlessGone(() => readFileSync(`/proc/${pid}/status`)));
    return /^Name:\t(systemd|init)\n/.test(status) && /^NSpid:\t\d+\t1$/m.test(status);
  });
}
