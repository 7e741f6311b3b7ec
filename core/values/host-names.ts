/** Such as `edge-198-51-100-20`. */
export function nameFromHost(prefix: string, host: string): string {
  const words = host.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return [prefix, ...words].join("-").slice(0, 63).replace(/-$/, "");
}
