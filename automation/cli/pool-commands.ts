import type { Command } from "commander";
import type { Decision } from "../../core/pools/announcer";
import type { ScaleResult } from "../operations/pools/scale";
import { withManager } from "./session";
import { type CommonFlags, confirm, forceFlag, print, subcommand } from "./shared";
import { notCleanedLines, previewLines, skippedLines } from "./text";
import { dataLossFlag } from "./workload-flags";

interface AutoscaleFlags extends CommonFlags {
  readonly once?: boolean;
  readonly interval?: string;
  readonly scaleDownAfter?: string;
}

const podsShown = 5;

export function definePoolCommands(program: Command): void {
  subcommand(program, "scale <pool> <size>", {
    summary: "Give a pool this many members",
    example: "scale burst 3 --cluster farm",
    cluster: "required",
    changes: true,
  })
    .option(...forceFlag)
    .option(...dataLossFlag)
    .action(scale);

  subcommand(program, "autoscale", {
    summary: "Grow the pools for pods that wait, and shrink them when members are unneeded",
    example: "autoscale --cluster farm --once --dry-run",
    cluster: "required",
    changes: true,
  })
    .option("--once", "make one pass, and exit")
    .option("--interval <time>", "how often to look for waiting pods (default: 5s)")
    .option("--scale-down-after <time>", "how long a member must be unneeded (default: 10m)")
    .action(autoscale);
}

async function scale(
  pool: string,
  size: string,
  flags: CommonFlags & { allowDataLoss?: boolean },
): Promise<void> {
  const { cluster, force, allowDataLoss, dryRun } = flags;
  const call = (dryRun?: boolean): Promise<ScaleResult> =>
    withManager(flags, (it) => it.scale({ cluster, pool, size, dryRun, force, allowDataLoss }));
  const preview = dryRun || flags.yes ? undefined : await call(true);
  if (preview?.removed.length) {
    const action = `drain ${preview.removed.join(", ")} and delete k3s with its data there`;
    await confirm(flags, action, () => previewLines(preview));
  }
  const result = await call(dryRun);
  const { added, removed } = result;
  const changes = [
    ...(added.length > 0 ? [`Added ${added.join(", ")}.`] : []),
    ...(removed.length > 0 ? [`Removed ${removed.join(", ")}.`] : []),
  ];
  const members = `${result.size} ${result.size === 1 ? "member" : "members"}`;
  const lines =
    changes.length === 0
      ? [`Pool ${pool} has ${members} already.`]
      : dryRun
        ? previewLines(result)
        : [[`Pool ${pool} has ${members}.`, ...changes].join(" "), ...skippedLines(result.skipped)];
  print(flags, result, ...lines, ...notCleanedLines(result.notCleaned));
}

async function autoscale(flags: AutoscaleFlags): Promise<void> {
  const { cluster, once, dryRun = false, interval, scaleDownAfter, json } = flags;
  const onDecision = (decision: Decision): void =>
    console.log(json ? JSON.stringify({ ...decision, dryRun }) : decisionLine(decision, dryRun));
  const { decisions } = await withManager(flags, (it) =>
    it.autoscale({ cluster, once, dryRun, interval, scaleDownAfter, onDecision }),
  );
  if (once && !json && decisions.length === 0) console.log("Nothing to do.");
}

export function decisionLine(
  { time, action, pool, node, pods = [], reason }: Decision,
  dryRun: boolean,
): string {
  const more = pods.length > podsShown ? ` and ${pods.length - podsShown} more` : "";
  const named = pods.slice(0, podsShown).join(", ") + more;
  const change = (deed: string): string => (dryRun ? `would ${deed}` : deed);
  const subjects: Record<Decision["action"], string> = {
    grow: change(`add ${node} to ${pool}`),
    shrink: change(`remove ${node} from ${pool}`),
    retire: change(`retire ${node} from ${pool}`),
    "clean-up": change(`clean up ${node} of ${pool}`),
    keep: `keep ${node} in ${pool}`,
    unplaced: `add nothing for ${named}`,
    fail: `${node ?? `pool ${pool}`} failed`,
    wait: named ? `wait with ${named}` : "wait",
  };
  return `${time} ${subjects[action]}: ${reason}`;
}
