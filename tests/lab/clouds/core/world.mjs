// All the lab's cloud accounts, and the machines that follow from their resources.
import { Account } from "./account.mjs";

export class World {
  #accounts = [];
  #opening = new Map();

  /** `{ pattern, how }`, as `obstruct` of the client describes. */
  obstacle;

  constructor(machines) {
    this.machines = machines;
  }

  /** A cloud's account in one region, which starts with what a new one has there. */
  account(cloud, region) {
    const key = `${cloud.name} ${region}`;
    if (!this.#opening.has(key)) this.#opening.set(key, this.#open(cloud, region));
    return this.#opening.get(key);
  }

  async #open(cloud, region) {
    const account = new Account(cloud, region, () => this.#converge());
    this.#accounts.push(account);
    await cloud.furnish(account);
    return account;
  }

  obstructs(urn, how) {
    return this.obstacle?.how === how && new RegExp(this.obstacle.pattern).test(urn);
  }

  holderOf(id) {
    return this.#accounts.find((account) => account.has(id));
  }

  async remove(id) {
    const account = this.holderOf(id);
    if (!account) throw new Error(`No cloud of the lab has ${id}.`);
    await account.remove(id);
  }

  list() {
    return this.#accounts.flatMap((account) => account.list());
  }

  addressOf(dnsName) {
    const [link] = this.#devices().find((device) => device.dnsName === dnsName)?.links ?? [];
    return link?.publicAddress ?? link?.address;
  }

  #devices() {
    return this.#accounts.flatMap((account) => account.devices());
  }

  #converge() {
    return this.machines.converge(() => this.#devices());
  }
}
