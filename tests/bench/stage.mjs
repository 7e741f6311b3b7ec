// The lab of the benchmark, and what its rows share.
import { resolve } from "node:path";
import { LightCluster } from "../e2e/support/light-cluster.mjs";
import { startLab } from "../lab/index.mjs";
import { startLightHosts } from "../lab/light/index.mjs";

const LIGHT_HOSTS = 1500;

export class Stage {
  #made = new Map();
  #taken = 0;

  constructor(manifests) {
    // npm runs a script in the package's folder, wherever it was called.
    this.manifests = manifests && resolve(process.env.INIT_CWD ?? ".", manifests);
  }

  /** A lab of fresh hosts, in the place of the last one and all that was made in it. */
  async freshLab(hosts) {
    this.#made.clear();
    this.#taken = 0;
    this.lab = await startLab({ hosts, name: process.env.K3SPAN_LAB_NAME ?? "bench" });
    return this.lab;
  }

  /** Makes something once in the current lab. */
  async once(key, make) {
    if (!this.#made.has(key)) {
      const value = await make();
      this.#made.set(key, value);
    }
    return this.#made.get(key);
  }

  keep(key, value) {
    this.#made.set(key, value);
  }

  lightHosts() {
    return this.once("light hosts", async () => {
      const lab = await this.freshLab(1);
      return startLightHosts(lab, lab.hosts[0], LIGHT_HOSTS);
    });
  }

  /** Light hosts that no one else has. */
  async take(count) {
    const { addresses } = await this.lightHosts();
    this.#taken += count;
    if (this.#taken > addresses.length) throw new Error("Too many runs for the light hosts.");
    return addresses.slice(this.#taken - count, this.#taken);
  }

  /** Described, and not yet made. */
  async lightCluster(addresses, keys) {
    const { ssh } = await this.lightHosts();
    return new LightCluster(this.lab, "bench", { addresses, ssh }).describe(keys);
  }

  /** A running cluster of this many light nodes. */
  async running(size) {
    await this.lightHosts();
    return this.once(`cluster of ${size}`, async () => {
      const cluster = await this.lightCluster(await this.take(size));
      await cluster.apply();
      return cluster;
    });
  }

  async clear() {
    await this.lab?.down();
  }
}
