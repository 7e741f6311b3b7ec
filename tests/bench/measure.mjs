import { readFileSync } from "node:fs";
import { memberGroup, processesIn, unlessGone } from "../lab/lib/cgroups.mjs";
import { layoutOf } from "../lab/lib/layout.mjs";

export async function seconds(work) {
  const started = performance.now();
  await work();
  return Math.round(performance.now() - started) / 1000;
}

/** Times `work`, and samples the resident memory of all that `lab.exec` runs meanwhile. */
export async function secondsAndMemory(lab, work) {
  const group = memberGroup(layoutOf(lab.name), "exec");
  const kilobytesOf = (pid) =>
    Number(
      /^VmRSS:\s*(\d+)/m.exec(unlessGone(() => readFileSync(`/proc/${pid}/status`)))?.[1] ?? 0,
    );
  let peak = 0;
  const sample = () => {
    peak = Math.max(
      peak,
      processesIn(group).reduce((sum, pid) => sum + kilobytesOf(pid), 0),
    );
  };
  const timer = setInterval(sample, 250);
  const took = await seconds(work).finally(() => clearInterval(timer));
  return { seconds: took, megabytes: Math.round((peak * 1024) / 1e6) };
}

/** `ssh`, as a script that knows no host yet would call it. */
export const plainSsh = ({ user, port = 22, keyPath }) =>
  `ssh -F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -i ${keyPath} -l ${user} -p ${port}`;
