import type { Command } from "commander";

/** `--help` lists the commands in this order. */
export const helpGroups: Readonly<Record<string, readonly string[]>> = {
  "Getting started:": ["init", "up", "add-node", "kubeconfig", "status", "destroy"],
  "Nodes:": ["remove-node", "drain", "uncordon", "repair", "replace", "unprotect"],
  "Pools:": ["scale", "autoscale"],
  "Workloads:": ["deploy-manifests", "render", "remove-manifests", "registry-secrets"],
  "Looking into a cluster:": ["list", "history", "check", "logs", "ssh", "exec", "inventory"],
  "Maintenance:": ["upgrade", "patch", "backup", "restore"],
  "Access:": ["users", "tunnel", "rotate-token", "rotate-certs", "rotate-ssh-key"],
  "Taking over and handing back:": ["adopt", "release"],
  "Project and state:": ["env", "export", "schema", "unlock", "recover-state", "prune-history"],
};

/** Call once all commands are defined. */
export function groupCommands(program: Command): void {
  const order = Object.values(helpGroups).flat();
  for (const command of program.commands) {
    const group = Object.entries(helpGroups).find(([, names]) => names.includes(command.name()));
    if (group) command.helpGroup(group[0]);
  }
  const place = (command: Command): number =>
    command.helpGroup() ? order.indexOf(command.name()) : order.length;
  // Commander has no other way to order the groups.
  (program.commands as Command[]).sort((a, b) => place(a) - place(b));
  program.commandsGroup("Help:").helpCommand(true);
}
