import path from "node:path";
import { packageRoot } from "../../paths";

export type ScriptName = "pool" | "network" | "image" | "claim" | "machine" | "settings" | "power";

export function scriptPath(name: ScriptName | "guest-agent"): string {
  return path.join(packageRoot, "core/clouds/libvirt/scripts", `${name}.sh`);
}
