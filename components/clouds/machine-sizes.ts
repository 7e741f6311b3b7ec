// Asks the clouds how large their machines are, for a pool that has had no member yet.
import type { MachineSize, MachineType } from "../../core/clouds/machine-size";
import { messageOf } from "../../core/errors";
import { siteClass } from "./index";

/** By the same keys: the size, or why the cloud did not tell it. It makes nothing but providers. */
export async function machineSizes(
  types: Readonly<Record<string, MachineType>>,
): Promise<Record<string, MachineSize | string>> {
  const answers = Object.entries(types).map(async ([name, { cloud, settings }]) => {
    const size = await siteClass(cloud).sizeOf?.(name, settings).catch(messageOf);
    return [name, size ?? `${cloud} does not tell`] as const;
  });
  return Object.fromEntries(await Promise.all(answers));
}
