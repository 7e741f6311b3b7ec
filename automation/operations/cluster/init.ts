import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { K3spanError } from "../../../core/errors";
import { stackFileSchema } from "../../../core/state/json-schema";
import type { Context } from "../../context";
import { stackFile } from "../../engine/project";
import {
  hasLocalEntry,
  lacksDependency,
  lendInstallation,
  missingFiles,
  writeFiles,
} from "../../engine/project-files";
import { checkClusterName, type ClusterOptions, type DryRunOptions } from "./clusters";

export interface InitOptions extends ClusterOptions, DryRunOptions {}

export interface InitResult {
  /** The new stack file. */
  readonly file: string;
  /** The JSON Schema beside it, which its first line names for editors. */
  readonly schemaFile: string;
  /** All that was written or added to, these two included. */
  readonly files: string[];
  readonly dryRun: boolean;
}

const schemaName = "k3span.schema.json";

const template = (cluster: string): string => `# yaml-language-server: $schema=${schemaName}
# Put your own machines in, then run: k3span up --cluster ${cluster}
config:
  # How to log in. Any node may have an \`ssh\` of its own.
  k3span:ssh:
    user: ubuntu
    keyPath: ~/.ssh/id_ed25519

  k3span:k3s:
    # A channel or a release. A channel is looked up once, and then stays.
    version: stable
    # The keys of k3s's own config.yaml. Nodes have \`config\` too.
    # config: { disable: [traefik] }

  # Or private, when all nodes share one network.
  k3span:reach: public

  # On a cloud, who may reach SSH and the Kubernetes API. Without this, anyone.
  # k3span:adminCidrs: [203.0.113.7/32]

  # One master founds the cluster. An ha node is a further server, and a worker runs pods only.
  k3span:nodes:
    main: { role: master, host: 198.51.100.10 }
    # barn: { role: worker, host: 198.51.100.20, labels: { site: barn } }
    # batch: { role: worker, cloud: aws, region: eu-west-2, instanceType: t3.medium, count: 2 }

  # Folders of Kubernetes manifests to keep applied.
  # k3span:manifests:
  #   - { path: ./manifests }
`;

export function init(
  { project, home, report }: Context,
  { cluster, dryRun = false }: InitOptions,
): InitResult {
  const file = stackFile(project, checkClusterName(cluster));
  const schemaFile = path.join(path.dirname(file), schemaName);
  if (existsSync(file))
    throw new K3spanError("refused", `${file} exists already. Edit it, or name another cluster.`);
  const { dir } = project;
  const missing = missingFiles(dir, { amend: true });
  // Nobody clones the project that k3span keeps in its own home.
  if (path.dirname(dir) !== home && lacksDependency(dir, missing)) {
    const step =
      "package.json does not say where k3span comes from, so a clone or a CI runner will not get it. " +
      'Add it with "npm install" and k3span\'s Git URL, or a file from "npm pack". The name k3span on npm is not this project\'s.';
    report({ step, state: "warning" });
  }
  if (!dryRun) {
    const ranWithoutInstall = hasLocalEntry(dir);
    writeFiles(dir, missing);
    if (ranWithoutInstall) lendInstallation(dir);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(schemaFile, `${JSON.stringify(stackFileSchema(), null, 2)}\n`);
    writeFileSync(file, template(cluster), { flag: "wx" });
  }
  const files = [...Object.keys(missing).map((name) => path.join(dir, name)), schemaFile, file];
  return { file, schemaFile, files, dryRun };
}
