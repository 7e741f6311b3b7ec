/**
 * The key under which k3span's own program gives components further arguments. The package does not
 * export it, so they are no part of its interface.
 */
export const internal: unique symbol = Symbol("k3span internal arguments");

/** To spread into a component's arguments. */
export function internalArgs<Internal>(args: Internal): object {
  return { [internal]: args };
}

export type WithInternal<Args, Internal> = Args & { readonly [internal]?: Internal | undefined };
