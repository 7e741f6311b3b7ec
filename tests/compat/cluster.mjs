// Makes the saved cluster, and brings it back in another lab.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { CloudCluster } from "../e2e/support/clouds.mjs";
import { succeeds } from "../e2e/support/cluster.mjs";
import { shell } from "../e2e/support/hosts.mjs";
import { ScriptedNode } from "../e2e/support/scripts.mjs";
import { checkout } from "../support/files.mjs";
import { readSaved, save, savedFile } from "./saved.mjs";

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

/** A master and manifests from the stack file, a group on a cloud, and a worker from add-node. */
export async function saveCluster(lab) {
  const [main, barn] = lab.hosts;
  const cluster = await newProject(lab);
  // The saved kubeconfig must outlast a year.
  await shell(lab, main, "echo CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS=3650 >/etc/default/k3s");
  cluster.configure({
    k3s: { config: { disable: ["traefik"] } },
    clouds: { hetzner: { location: "nbg1", serverType: "cx23" } },
    nodes: {
      main: {
        role: "master",
        host: main.address,
        ssh: { user: lab.user },
        labels: { site: "house" },
      },
      batch: { role: "worker", cloud: "hetzner", count: 1, tags: { team: "ops" } },
    },
    manifests: [{ path: "./manifests" }],
  });
  const setKey = ["pulumi", "config", "set", "--secret", "--path", "k3span:nodes.main.ssh.key"];
  await succeeds(
    cluster.run([...setKey, "--stack", cluster.name], { input: readFileSync(lab.keyPath) }),
  );
  await succeeds(cluster.up());
  await succeeds(
    cluster.addNode({
      name: "barn",
      role: "worker",
      host: barn.address,
      taints: ["edge=true:NoSchedule"],
    }),
  );

  const exported = (...flags) => succeeds(cluster.pulumi("stack", "export", ...flags));
  const withoutSources = (text) =>
    JSON.parse(text, (key, value) =>
      ["sourcePosition", "stackTrace"].includes(key) ? undefined : value,
    );
  const inTheClear = JSON.stringify(withoutSources(await exported("--show-secrets")));
  for (const local of [checkout, `${tmpdir()}/`, `${homedir()}/`, lab.keyPath])
    assert.ok(!inTheClear.includes(local), `The state holds the local path ${local}.`);
  save("state.json", withoutSources(await exported()));
  cpSync(cluster.stackFile, savedFile(stackFile));

  await cluster.fetchKubeconfig();
  const live = await cluster.get(
    "--filename",
    join(cluster.dir, "manifests"),
    "--show-managed-fields",
  );
  for (const { metadata } of live.items) delete metadata.resourceVersion;
  const pack = `cd ${tlsFolder} && tar -cz server-ca.* client-ca.* | base64 -w0`;
  save("server.json", { authorities: await shell(lab, main, pack), objects: live });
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
