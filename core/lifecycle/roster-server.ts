// The actions of roster.sh, with typed data and results.
import { Writable } from "node:stream";
import { join } from "shlex";
import type { RemoteShell } from "../host/runner";
import { scriptResult, scriptResults } from "../host/script";
import type { StepName } from "./node-plan";
import { decodeEntry } from "./roster-entry";
import type { KubectlCall, Listing, LiveNode, Retirement } from "./roster-plan";

/** @param action `list` waits for an earlier run on the host, and for an API that is restarting */
export async function listNodes(server: RemoteShell, action: "list" | "look"): Promise<Listing> {
  const answer = await server.run("roster", action);
  return {
    nodes: new Map(scriptResults(answer, "node").map(parseNode)),
    admitted: new Set(scriptResults(answer, "admitted")),
    leaving: new Set(scriptResults(answer, "leaving")),
  };
}

function parseNode(line: string): [string, LiveNode] {
  const [name = "", ready, etcd, applied = "", drained, keys = "", effects = ""] = line.split("|");
  const taints = keys.match(/\S+/g)?.map((key, index) => `${key}:${effects.split(" ")[index]}`);
  return [
    name,
    {
      isReady: ready === "True",
      isInEtcd: etcd === "true",
      isDrained: Boolean(drained),
      applied: decodeEntry(applied),
      taints: taints ?? [],
    },
  ];
}

/** k3s leaves a node's password when it joins, and deletes it with the Node. */
export async function withPassword(
  server: RemoteShell,
  nodes: readonly string[],
): Promise<string[]> {
  if (nodes.length === 0) return [];
  const answer = await server.run("roster", "passwords", { data: { nodes: nodes.join("\n") } });
  return scriptResults(answer, "node");
}

export async function runCalls(server: RemoteShell, calls: readonly KubectlCall[]): Promise<void> {
  if (calls.length > 0) await server.run("roster", "change", { data: { calls: asScript(calls) } });
}

/** One run on the server, which finishes the removals even if the connection drops. */
export async function retire(
  server: RemoteShell,
  { admitted, calls, leaving, members, gone }: Retirement,
  onStep: (node: string, step: StepName) => void,
): Promise<void> {
  const data = {
    admitted: admitted.join("\n"),
    calls: asScript(calls),
    leaving: leaving.join("\n"),
    members: members.join("\n"),
    gone: gone.join("\n"),
  };
  const output = byLine((line) => {
    const [step, node] = scriptResult(line, "step")?.split(" ") ?? [];
    if (node) onStep(node, step as StepName);
  });
  await server.run("roster", "retire", { data, output });
}

function asScript(calls: readonly KubectlCall[]): string {
  return calls.map(({ node, args }) => join(["call", node, ...args])).join("\n");
}

function byLine(use: (line: string) => void): Writable {
  let rest = "";
  return new Writable({
    write(chunk: Buffer, _encoding, done): void {
      const lines = (rest + chunk.toString()).split("\n");
      rest = lines.pop() ?? "";
      lines.forEach(use);
      done();
    },
  });
}
