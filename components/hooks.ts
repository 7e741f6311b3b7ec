import * as pulumi from "@pulumi/pulumi";
import { throwForUser } from "./user-error";

/** Hooks share one space of names, whereas two components under different parents can have one name. */
const namesTaken = new Map<string, number>();

/** A hook that previews call too, and whose errors are for the user. */
export function resourceHook(
  name: string,
  act: (args: pulumi.ResourceHookArgs) => Promise<unknown> | undefined,
): pulumi.ResourceHook {
  const count = (namesTaken.get(name) ?? 0) + 1;
  namesTaken.set(name, count);
  return new pulumi.ResourceHook(
    `${name}-${count}`,
    async (args) => void (await act(args)?.catch(throwForUser)),
    { onDryRun: true },
  );
}
