import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { cloudsOf } from "../clouds/client.mjs";
import { withLock } from "./cache.mjs";
import { killGroup, labGroup } from "./cgroups.mjs";
import { createCredentials } from "./credentials.mjs";
import { execInLab, spawnInLab } from "./exec.mjs";
import {
  bootHost,
  createHost,
  powerOffHost,
  runOnHost,
  runOnHostOrThrow,
  setModule,
} from "./hosts.mjs";
import { LAB_USER, layoutOf } from "./layout.mjs";
import { log } from "./log.mjs";
import { requireLinuxRoot } from "./machine.mjs";
import { createHub, MAX_HOSTS, planHost, removeNamespaces } from "./network.mjs";
import { isolate, putBehindNat, readdress, setDownloads } from "./obstacles.mjs";
import { prepare } from "./prepare.mjs";
import { allFinished } from "./process.mjs";
import { ensureOpenRcRoot } from "./root.mjs";
import { startServices } from "./services.mjs";
import { leaveSite, moveToSite } from "./sites.mjs";
import {
  MIRROR_PORT,
  PROXY_PORT,
  readProxyLog,
  REGISTRY,
  releaseFolder,
  serviceUrl,
} from "./sources.mjs";
import { readState, writeState } from "./state.mjs";

/** Boots `hosts` fresh hosts, replacing any lab of the same name. */
export async function startLab({ hosts: count = 3, name } = {}) {
  if (!Number.isInteger(count) || count < 0 || count > MAX_HOSTS) {
    throw new Error(`A lab has 0 to ${MAX_HOSTS} hosts, not ${count}.`);
  }
  const layout = layoutOf(name);
  const tools = await prepare();
  await withLock(layout.lock, async () => {
    await tearDown(layout);
    try {
      await build(layout, tools, count);
    } catch (error) {
      await tearDown(layout);
      throw error;
    }
  });
  return attachLab({ name });
}

/** Gives the handle of a lab that is already running. */
export async function attachLab({ name } = {}) {
  requireLinuxRoot();
  const layout = layoutOf(name);
  const { hosts, tools } = readState(layout);
  const host = (hostName) => {
    const found = readState(layout).hosts.find((candidate) => candidate.name === hostName);
    if (!found) throw new Error(`Lab "${layout.name}" has no host "${hostName}".`);
    return found;
  };
  const listed = hosts.map(({ name, address, address6 }) => ({ name, address, address6 }));

  return {
    name: layout.name,
    user: LAB_USER,
    keyPath: layout.sshKey,
    hosts: listed,
    /** The k3s versions that the download server has up to `stable`, oldest first. */
    versions: tools.releases.versions,
    /** A release after those, which only its minor's channel leads to. A real k3s has none. */
    nextMinorRelease: tools.releases.nextMinor,

    /** Runs a command in the lab and resolves to `{ code, stdout, stderr }`, whatever the code. */
    exec: (argv, options) => execInLab(layout, tools, argv, options),
    spawn: (argv, options) => spawnInLab(layout, tools, argv, options),
    /** Runs a shell script as root on a host or a cloud's instance, without SSH. */
    async onHost(hostName, script) {
      const hasDisk = existsSync(layout.hostDir({ name: hostName }));
      return runOnHost(layout, hasDisk ? { name: hostName } : host(hostName), script);
    },
    /** The stand-ins for AWS, OpenStack and Hetzner. */
    clouds: cloudsOf(layout),

    /** Cuts a host's power. Its disk stays. */
    stopHost: async (hostName) => powerOffHost(layout, host(hostName)),
    startHost: async (hostName) => bootHost(layout, tools, host(hostName)),
    /** Puts a fresh host, with new host keys, at the address that `hosts` lists. */
    async resetHost(hostName, { openRc = false } = {}) {
      const root = openRc ? await ensureOpenRcRoot(tools.root) : tools.root;
      await powerOffHost(layout, host(hostName));
      await leaveSite(layout, host(hostName));
      await createHost(layout, { ...tools, root }, host(hostName));
      await bootHost(layout, tools, host(hostName));
    },

    setWireGuard: async (hostName, present) =>
      setModule(layout, host(hostName), "wireguard", present),
    setVxlan: async (hostName, present) => setModule(layout, host(hostName), "vxlan", present),
    /** Whether a server that was removed from etcd joins again when k3s restarts. */
    async setRejoinAfterRemoval(hostName, rejoins) {
      const script = `${rejoins ? "touch" : "rm -f"} /usr/lib/k3span-lab/rejoin-after-removal`;
      await runOnHostOrThrow(layout, host(hostName), script);
    },
    async setChannel(channel, version) {
      const state = readState(layout);
      writeState(layout, { ...state, channels: { ...state.channels, [channel]: version } });
    },

    setDownloads: (on) => setDownloads(layout, on),
    releaseFolder: (version) => releaseFolder(layout, tools.releases, version),
    mirrorUrl: serviceUrl(MIRROR_PORT),
    proxyUrl: serviceUrl(PROXY_PORT),
    proxyLog: () => readProxyLog(layout),
    registry: REGISTRY,

    isolate: async (hostName, isolated = true) => isolate(layout, host(hostName), isolated),
    putBehindNat: async (hostName) => putBehindNat(layout, host(hostName)),
    moveToSite: async (hostName, siteName) => moveToSite(layout, tools, host(hostName), siteName),
    async readdress(hostName, address) {
      await readdress(layout, tools, host(hostName), address);
      const index = listed.findIndex((entry) => entry.name === hostName);
      listed[index] = { ...listed[index], address };
    },

    down: () => removeLab({ name: layout.name }),
  };
}

/** Removes whatever exists of a lab, running or not. */
export async function removeLab({ name } = {}) {
  requireLinuxRoot();
  const layout = layoutOf(name);
  await withLock(layout.lock, () => tearDown(layout));
}

async function build(layout, tools, count) {
  const hosts = Array.from({ length: count }, (_, index) => planHost(index + 1));
  log(`booting ${count} ${count === 1 ? "host" : "hosts"} in lab "${layout.name}"`);
  await createCredentials(layout);
  writeState(layout, { hosts, tools, channels: tools.releases.channels });
  await createHub(layout);
  await allFinished([
    startServices(layout),
    ...hosts.map(async (host) => {
      await createHost(layout, tools, host);
      await bootHost(layout, tools, host);
    }),
  ]);
}

// Everything is found by name rather than from the state file, which a crash may have left unwritten.
// The lab's mounts live in its processes' mount namespaces and end with them.
async function tearDown(layout) {
  await killGroup(labGroup(layout));
  await removeNamespaces(layout);
  await rm(layout.dir, { recursive: true, force: true });
}
