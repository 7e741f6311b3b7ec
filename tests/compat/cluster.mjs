// Brings back the saved cluster: a master and manifests from the stack file, a group on a cloud,
// and a worker from add-node.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { CloudCluster } from "../e2e/support/clouds.mjs";
import { succeeds } from "../e2e/support/cluster.mjs";
import { shell } from "../e2e/support/hosts.mjs";
import { ScriptedNode } from "../e2e/support/scripts.mjs";
import { checkout } from "../support/files.mjs";
import { readSaved, savedFile } from "./saved.mjs";

const stackFile = "Pulumi.saved.yaml";
const tlsFolder = "/var/lib/rancher/k3s/server/tls";

async function newProject(lab) {
  const cluster = new CloudCluster(lab, "saved");
  cpSync(join(checkout, "tests/compat/manifests"), join(cluster.dir, "manifests"), {
    recursive: true,
  });
  await cluster.initProject();
  return cluster;
}

/** A preview asks the API, so the first host gets a server with the saved authorities and objects. */
export async function restoreCluster(lab) {
  const [main] = lab.hosts;
  const { authorities, objects } = readSaved("server.json");
  await shell(
    lab,
    main,
    `mkdir -p ${tlsFolder}; echo ${authorities} | base64 -d | tar -xzC ${tlsFolder}`,
  );
  const server = new ScriptedNode(lab, main, { name: "main" });
  await succeeds(server.run("host", "install"));
  await succeeds(server.run("service", "start"));
  await shell(lab, main, `k3s kubectl create -f - <<'END'\n${JSON.stringify(objects)}\nEND`);

  const cluster = await newProject(lab);
  cpSync(savedFile(stackFile), cluster.stackFile);
  await succeeds(cluster.pulumi("stack", "import", "--file", savedFile("state.json")));
  return cluster;
}
