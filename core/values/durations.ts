const unitSeconds: Readonly<Record<string, number>> = { d: 86_400, h: 3600, m: 60, s: 1 };

/** The seconds of a time such as `90s` or `1h30m`; NaN for any other text. */
export function durationSeconds(text: string): number {
  if (!/^(\d+[dhms])+$/.test(text)) return NaN;
  return [...text.matchAll(/(\d+)(\D)/g)].reduce(
    (sum, [, count, unit = ""]) => sum + Number(count) * (unitSeconds[unit] ?? 0),
    0,
  );
}
