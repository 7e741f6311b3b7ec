// What Pulumi's bridged Terraform providers have in common: checks, names, diffs and previews.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { InUse } from "./account.mjs";
import { changedKeys, checked, implemented, refuseIf, UNKNOWN } from "./inputs.mjs";

const IN_USE_RETRY_SECONDS = 60;
const REFUSAL = "ServiceUnavailable: the cloud cannot do this now.";

const FAILURE = "unexpected state 'ERROR', wanted target 'ACTIVE': No valid host was found.";

/** A failure after which Pulumi stores the resource all the same. */
export class HalfMade extends Error {
  constructor(message, outputs, inputs) {
    super(message);
    Object.assign(this, { outputs, inputs });
  }
}

export class Provider {
  #region;
  #user;

  constructor(world, cloud, env) {
    Object.assign(this, { world, cloud, env });
  }

  diffConfig(olds, news) {
    const changed = changedKeys(olds, news).filter((key) => !key.startsWith("__"));
    return { changed, replaces: changed.filter((key) => key === "region") };
  }

  configure(config) {
    this.#region = this.cloud.signIn(config, this.env);
    this.#user = this.cloud.userOf?.(config, this.env);
  }

  async invoke(token, { region, ...args }) {
    const lookup = implemented(this.cloud.lookups, token);
    checked(lookup, args);
    const account = await this.#account(region);
    return { ...args, region: account.region, ...lookup.find(args, account, this.#user) };
  }

  check(urn, olds, news) {
    const type = this.#typeOf(urn);
    const inputs = { ...news, __defaults: [] };
    const { autoName } = type;
    if (autoName && news[autoName] === undefined) {
      const fresh = `${urn.split("::").at(-1)}-${randomBytes(4).toString("hex").slice(1)}`;
      inputs[autoName] = olds.__defaults?.includes(autoName) ? olds[autoName] : fresh;
      inputs.__defaults = [autoName];
    }
    checked(type, ownOf(inputs));
    return inputs;
  }

  diff(urn, outputs, lastInputs, news, ignored) {
    const type = this.#typeOf(urn);
    const readBack = (type.readBack ?? []).filter((key) => key in news && !ignored.includes(key));
    const olds = {
      ...lastInputs,
      ...Object.fromEntries(readBack.map((key) => [key, outputs[key]])),
    };
    const changed = changedKeys(ownOf(olds), ownOf(news)).filter(
      // Spelling out what the cloud had chosen changes nothing.
      (key) => key in olds || news[key] !== outputs[key],
    );
    const [on, off] = type.powerStates ?? [];
    const starts = type.defaults?.[type.powerKey] === on && on && outputs[type.powerKey] === off;
    const replaces = changed.filter(
      (key) => !type.updatable?.includes(key) || type.replacesOn?.[key]?.(olds, news),
    );
    // Two cannot have one name, so the bridge deletes first when the program chose it.
    const isNamed = type.autoName && news.__defaults.length === 0;
    return {
      changed: starts ? [...changed, type.powerKey] : changed,
      replaces,
      deleteFirst: Boolean(isNamed) && replaces.length > 0,
    };
  }

  async create(urn, inputs, isPreview) {
    if (isPreview) return ownOf(inputs);
    const account = await this.#account(inputs.region);
    refuseIf(this.world.obstructs(urn, "refuse"), REFUSAL);
    const type = this.#typeOf(urn);
    const fails = this.world.obstructs(urn, "fail");
    const made = await account.create(type, ownOf(inputs), urn, { fails, user: this.#user });
    if (fails) throw type.forgetsFailed ? new Error(FAILURE) : new HalfMade(FAILURE, made, inputs);
    return this.world.obstructs(urn, "stall") ? new Promise(() => {}) : made;
  }

  read(id) {
    return this.world.holderOf(id)?.read(id);
  }

  previewUpdate(urn, outputs, news) {
    const { restartsOn = [], lostOnRestart = [] } = this.#typeOf(urn);
    const restarts = restartsOn.some((key) => key in news && news[key] !== outputs[key]);
    const unknowns = (restarts ? lostOnRestart : []).map((key) => [key, UNKNOWN]);
    return { ...outputs, ...ownOf(news), ...Object.fromEntries(unknowns) };
  }

  update(id, news) {
    const account = this.world.holderOf(id);
    if (!account) throw new Error(`${id} no longer exists.`);
    return account.update(id, ownOf(news));
  }

  /** Like the originals, it waits a while for what still uses the resource to go. */
  async delete(urn, id) {
    refuseIf(this.world.obstructs(urn, "refuse"), REFUSAL);
    for (let waited = 0; ; waited++) {
      try {
        return await this.world.holderOf(id)?.remove(id);
      } catch (error) {
        if (!(error instanceof InUse) || waited === IN_USE_RETRY_SECONDS) throw error;
        await sleep(1000);
      }
    }
  }

  #account(region) {
    return this.world.account(this.cloud, region ?? this.#region);
  }

  #typeOf(urn) {
    return implemented(this.cloud.types, urn.split("::")[2].split("$").at(-1));
  }
}

const ownOf = (inputs) =>
  Object.fromEntries(Object.entries(inputs).filter(([key]) => key !== "__defaults"));
