/** Gives a function whose promises resolve once `count` callers have named the same purpose. */
export function meetingOf(count: number): (purpose: string) => Promise<void> {
  const waiting = new Map<string, (() => void)[]>();
  return (purpose) =>
    new Promise((resolve) => {
      const present = [...(waiting.get(purpose) ?? []), resolve];
      waiting.set(purpose, present);
      if (present.length === count) for (const release of present) release();
    });
}
