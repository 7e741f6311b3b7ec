// Keeps the lab's namespaces, hosts and balancers in line with what the clouds' resources describe.
import { renameSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { inGroup, killGroup, memberGroup } from "../../lib/cgroups.mjs";
import { startContainer } from "../../lib/hosts.mjs";
import { source } from "../../lib/layout.mjs";
import { log } from "../../lib/log.mjs";
import { ip, namespacePath } from "../../lib/network.mjs";
import { run, startDetached } from "../../lib/process.mjs";
import { readState } from "../../lib/state.mjs";
import { createDisk } from "./disk.mjs";
import { Networks } from "./networks.mjs";

/**
 * An instance, which has `guest`, or a load balancer, which has `listeners`.
 *
 * @typedef {object} Device
 * @property {import("./networks.mjs").Link[]} links
 * @property {{ hostname: string, user: string, keys: string[], userData?: string }} [guest]
 * @property {{ port: number, checksHealth: boolean, idleSeconds?: number,
 *   targets: { host: string, port: number }[] }[]} [listeners]
 * @property {string} [dnsName] Resolves to its first link, by the public address if it has one.
 */

export class Machines {
  /** The parts that are set up, by key, oldest first. */
  #present = new Map();
  #lastTurn = Promise.resolve();

  constructor(layout) {
    this.layout = layout;
    this.networks = new Networks(layout);
  }

  /** Callers take turns, and each asks for the devices when its turn has come. */
  converge(currentDevices) {
    const turn = this.#lastTurn.then(() => this.#apply(this.#parts(currentDevices())));
    this.#lastTurn = turn.catch((error) => log(error.stack));
    return turn;
  }

  /** A part is `{ key, add, remove }`. It is made anew when anything in its key changes. */
  async #apply(parts) {
    const wanted = new Map(parts.map((part) => [JSON.stringify(part.key), part]));
    const leaving = [...this.#present].filter(([key]) => !wanted.has(key)).reverse();
    // Cables go first, so that peers see silence rather than closed connections.
    const isCable = ([, part]) => Number(part.key[0] === "cable");
    for (const [key, part] of leaving.sort((one, other) => isCable(other) - isCable(one))) {
      await part.remove?.();
      this.#present.delete(key);
    }
    for (const [key, part] of wanted) {
      if (this.#present.has(key)) continue;
      await part.add();
      this.#present.set(key, part);
    }
  }

  #parts(all) {
    const devices = all.filter((device) => !device.isOff);
    const instances = devices.filter((device) => device.guest);
    const balancers = devices.filter((device) => device.listeners);
    return [
      ...all.filter((device) => device.guest).map((device) => this.#disk(device)),
      ...devices.map((device) => this.#namespace(device)),
      ...this.networks.parts(devices),
      ...instances.map((device) => this.#power(device)),
      ...balancers.flatMap((device) => [this.#listeners(device), this.#balancer(device)]),
    ];
  }

  #disk(device) {
    return {
      key: ["disk", device.name, device.disks],
      add: () => createDisk(this.layout, readState(this.layout).tools, device),
      remove: () => rm(this.layout.hostDir(device), { recursive: true, force: true }),
    };
  }

  #namespace({ name, starts, disks }) {
    return {
      key: ["namespace", name, starts, disks],
      add: async () => {
        await run(["ip", "netns", "add", this.layout.namespace(name)]);
        await ip(this.layout, name, ["link set lo up"]);
      },
      remove: () => run(["ip", "netns", "delete", this.layout.namespace(name)]),
    };
  }

  #power(device) {
    let booting;
    return {
      key: ["power", device.name, device.starts, device.disks],
      // A cloud calls an instance running before its sshd is.
      add: () => {
        const { tools } = readState(this.layout);
        booting = startContainer(this.layout, tools, device).catch((error) => log(error.message));
      },
      remove: async () => {
        await booting;
        await killGroup(memberGroup(this.layout, device.name));
      },
    };
  }

  #listeners({ name, listeners }) {
    const file = this.#fileOf(name, "json");
    return {
      key: ["listeners", name, listeners],
      add: () => {
        writeFileSync(`${file}.draft`, JSON.stringify(listeners));
        renameSync(`${file}.draft`, file);
      },
    };
  }

  #balancer({ name }) {
    const group = memberGroup(this.layout, name);
    const program = [process.execPath, source("clouds/machines/balancer.mjs")];
    const inNamespace = ["nsenter", `--net=${namespacePath(this.layout, name)}`];
    return {
      key: ["balancer", name],
      add: () =>
        startDetached(
          [...inGroup(group), ...inNamespace, ...program, this.#fileOf(name, "json")],
          this.#fileOf(name, "log"),
        ),
      remove: () => killGroup(group),
    };
  }

  #fileOf(balancer, extension) {
    return join(this.layout.dir, `balancer-${balancer}.${extension}`);
  }
}
