// One cloud's resources in one region, with the rules that every cloud applies to them.
import { changedKeys, checked, implemented, refuseIf } from "./inputs.mjs";

/**
 * One kind of resource. Its hooks get the resource (id, inputs and what `create` gave) and the
 * account that holds it.
 *
 * @typedef {object} Type
 * @property {string} token Pulumi's name for it.
 * @property {object} [required] A zod schema for each input.
 * @property {object} [optional] Only those that the stand-in implements: any other is refused.
 * @property {string[]} [updatable] The inputs that change in place. All others replace.
 * @property {object} [replacesOn] For an updatable input, whether this change replaces after all.
 * @property {string} [autoName] The input that Pulumi makes up when it is left out.
 * @property {Function} [id] Makes an id. Default: the cloud's `newId`.
 * @property {Function} [unique] Lists what no two of this type may share.
 * @property {Function} [needs] Lists `[Type, id]` of what must exist, and cannot go before this.
 * @property {Function} [partOf] The same, of what takes this along when it goes.
 * @property {Function} [verify] Throws what the cloud would, at creation and at every update.
 * @property {Function} [create] Gives what the cloud chooses once; also gets the user. What no real output has goes in `lab`.
 * @property {Function} [created] Makes what comes with it.
 * @property {Function} [failing] Marks a new one as one that the cloud has accepted and cannot finish.
 * @property {boolean} [forgetsFailed] Whether the provider then gives Pulumi no id for it.
 * @property {string} [powerKey] The output that says whether an instance runs.
 * @property {[string, string]} [powerStates] Its values for on and off.
 * @property {Function} [updating] Throws what the cloud would at an update. Gets the resource as it is, and the new inputs.
 * @property {object} [defaults] What the provider takes for an input that is left out.
 * @property {string[]} [readBack] The inputs that a diff compares with what a refresh has read.
 * @property {Function} [updated] Follows an update; also gets the keys that changed.
 * @property {Function} [outputs] Gives the outputs that depend on other resources.
 * @property {Function} [deleting] Throws what the cloud would at deletion, or tidies up.
 * @property {Function} [device] Gives the instance or balancer that it is; see ../machines.
 * @property {string[]} [restartsOn] The inputs whose change stops and starts an instance.
 * @property {Function} [restarted] Gives what the cloud chooses anew at a start.
 * @property {string[]} [lostOnRestart] The outputs that a preview of that cannot know.
 * @property {string[]} [rebuildsOn] The inputs whose change wipes an instance's disk.
 */

export class InUse extends Error {}

let hostCount = 0;

export class Account {
  /** By id: `{ type, urn, inputs, resource }`, and for a device `host`, `starts` and `disks`. */
  #records = new Map();

  /** `converge` brings the lab's machines and networks in line with the resources. */
  constructor(cloud, region, converge) {
    Object.assign(this, { cloud, region, converge });
  }

  typeOf(token) {
    return implemented(this.cloud.types, token);
  }

  has(id) {
    return this.#records.has(id);
  }

  /** The resources of a type that have all the values in `where`. */
  all(type, where = {}) {
    const isWanted = (resource) =>
      Object.entries(where).every(([key, value]) => String(resource[key]) === String(value));
    return [...this.#records.values()]
      .filter((record) => record.type === type && isWanted(record.resource))
      .map((record) => record.resource);
  }

  get(type, id) {
    const record = this.#records.get(String(id));
    refuseIf(record?.type !== type, `NotFound: there is no ${kindOf(type)} "${id}" here.`);
    return record.resource;
  }

  /** Records a resource without waiting for any machine, for those that come with another. */
  add(type, inputs, urn, user) {
    checked(type, inputs);
    const resource = { ...inputs };
    this.#verify(type, resource);
    resource.id = (type.id ?? this.cloud.newId)(resource, this);
    Object.assign(resource, type.create?.(resource, this, user));
    const machine = type.device && {
      host: `${this.cloud.name}${++hostCount}`,
      starts: 1,
      disks: 1,
    };
    this.#records.set(resource.id, { type, urn, inputs, resource, ...machine });
    type.created?.(resource, this);
    return resource;
  }

  async create(type, inputs, urn, { fails = false, user } = {}) {
    const resource = this.add(type, inputs, urn, user);
    const { id } = resource;
    if (fails) type.failing(resource);
    await this.converge();
    return this.read(id);
  }

  read(id) {
    const { type, resource } = this.#records.get(id);
    return { region: this.region, ...resource, ...type.outputs?.(resource, this), lab: undefined };
  }

  async update(id, inputs) {
    const record = this.#records.get(id);
    const { type } = record;
    const changed = changedKeys(record.inputs, inputs);
    type.updating?.(record.resource, inputs, this);
    const resource = { ...record.resource };
    for (const key of changed) resource[key] = inputs[key];
    this.#verify(type, resource);

    if (changed.some((key) => type.rebuildsOn?.includes(key))) record.disks++;
    if (changed.some((key) => type.restartsOn?.includes(key))) {
      record.starts++;
      Object.assign(resource, type.restarted?.(resource, this));
    }
    Object.assign(record, { inputs, resource });
    type.updated?.(resource, this, changed);
    const wanted = type.defaults?.[type.powerKey];
    if (wanted && resource[type.powerKey] === type.powerStates[1]) await this.power(id, true);
    await this.converge();
    return this.read(id);
  }

  /** Starts or stops an instance. */
  async power(id, isOn) {
    const record = this.#records.get(String(id));
    const { type, resource } = record;
    if (isOn && !isRunning(type, resource)) {
      record.starts++;
      Object.assign(resource, type.restarted?.(resource, this));
    }
    resource[type.powerKey] = type.powerStates[isOn ? 0 : 1];
    await this.converge();
  }

  async remove(id) {
    this.drop(id);
    await this.converge();
  }

  /** Forgets a resource and its parts, without waiting for any machine. */
  drop(id) {
    const { type, resource } = this.#records.get(id);
    const [user] = this.#referring("needs", id);
    if (user) {
      throw new InUse(
        `${kindOf(type)} ${id} is in use by ${kindOf(user.type)} ${user.resource.id}.`,
      );
    }
    type.deleting?.(resource, this);
    for (const part of this.#referring("partOf", id)) {
      if (this.has(part.resource.id)) this.drop(part.resource.id);
    }
    this.#records.delete(id);
  }

  list() {
    return [...this.#records].map(([id, { type, urn, host }]) => ({
      type: type.token,
      region: this.region,
      urn,
      host,
      properties: this.read(id),
    }));
  }

  devices() {
    return [...this.#records.values()]
      .filter(({ type }) => type.device)
      .map(({ type, resource, host, starts, disks }) => ({
        name: host,
        starts,
        disks,
        isOff: !isRunning(type, resource),
        ...type.device(resource, this),
      }));
  }

  #verify(type, resource) {
    for (const relation of ["needs", "partOf"]) {
      for (const [other, id] of this.#references(relation, type, resource)) this.get(other, id);
    }
    const others = this.all(type).filter(({ id }) => id !== resource.id);
    const taken = others.flatMap((other) => type.unique?.(other) ?? []);
    const clash = type.unique?.(resource).find((claim) => taken.includes(claim));
    refuseIf(clash, `Duplicate: another ${kindOf(type)} already has ${clash}.`);
    type.verify?.(resource, this);
  }

  #references(relation, type, resource) {
    return (type[relation]?.(resource, this) ?? []).flatMap(([other, ids]) =>
      [ids ?? []].flat().map((id) => [other, String(id)]),
    );
  }

  #referring(relation, id) {
    return [...this.#records.values()].filter(({ type, resource }) =>
      this.#references(relation, type, resource).some(([, other]) => other === id),
    );
  }
}

const isRunning = ({ powerKey, powerStates }, resource) =>
  !powerKey || resource[powerKey] === powerStates[0];
const kindOf = (type) => type.token.split(":").at(-1);
