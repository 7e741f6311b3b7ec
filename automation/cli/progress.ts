// Progress goes to stderr: a live line for each step on a terminal, plain lines anywhere else.
import type { Progress } from "../context";

export interface Display {
  readonly show: (progress: Progress) => void;
  /** Call before anything else is printed. */
  readonly close: () => void;
}

export async function displayOn(
  stream: NodeJS.WriteStream,
  env: NodeJS.ProcessEnv,
): Promise<Display> {
  const isLive = stream.isTTY && env.TERM !== "dumb";
  const live = isLive
    ? (await import("log-update")).default.create(stream, { showCursor: true })
    : undefined;
  const running = new Map<string, { step: string; since: number }>();
  const elapsed = (since = Date.now()): string => `${Math.round((Date.now() - since) / 1000)}s`;
  const draw = (): void => {
    const lines = [...running.values()].map(({ step, since }) => `… ${step} ${elapsed(since)}`);
    // What scrolls off the screen could not be redrawn.
    const room = Math.max(1, (stream.rows || 24) - 2);
    const rest = lines.length > room ? [`… and ${lines.length - room} more`] : [];
    if (lines.length > 0) live?.([...lines.slice(0, room), ...rest].join("\n"));
  };
  const print = (line: string): void => {
    live?.clear();
    stream.write(`${line}\n`);
  };
  const timer = live && setInterval(draw, 250).unref();

  return {
    show({ node, step: words, state }) {
      const step = node ? `${node}: ${words}` : words;
      if (state === "warning") print(`warning: ${step}`);
      else if (state === "output") print(step);
      else if (state === "started") {
        running.set(step, { step, since: Date.now() });
        if (!live) print(`${step}…`);
      } else {
        const took = elapsed(running.get(step)?.since);
        running.delete(step);
        if (live) print(`${state === "done" ? "✓" : "✗"} ${step} ${took}`);
        else print(`${step}: ${state} after ${took}`);
      }
      draw();
    },
    close() {
      clearInterval(timer);
      live?.clear();
    },
  };
}
