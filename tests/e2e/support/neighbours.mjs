// A pod on every node, to see that pods' traffic crosses between the nodes.
import assert from "node:assert/strict";
import { join } from "node:path";
import { folderWith } from "../../support/files.mjs";
import { eventually } from "./cluster.mjs";

/** Many times any MTU, so that full-sized packets must pass. */
const PAGE_BYTES = 100_000;

const MANIFEST = `
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: neighbour }
spec:
  selector: { matchLabels: { app: neighbour } }
  template:
    metadata: { labels: { app: neighbour } }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: busybox:1.37
          command:
            - sh
            - -c
            - head -c ${PAGE_BYTES} /dev/zero >/var/www/index.html && exec httpd -f -h /var/www
---
apiVersion: v1
kind: Service
metadata: { name: neighbour }
spec: { selector: { app: neighbour }, ports: [{ port: 80 }] }
`;

export function startNeighbours(cluster) {
  return cluster.kubectl("apply", "-f", join(folderWith({ "pods.yaml": MANIFEST }), "pods.yaml"));
}

/** Asserts that the pod of each of these nodes gets the whole page from each, and from the Service. */
export function assertNeighboursMeet(cluster, nodeNames) {
  return eventually(async () => {
    const { items: pods } = await cluster.get("pods", "--selector", "app=neighbour");
    const running = pods.filter(({ status }) => status.phase === "Running");
    assert.deepEqual(running.map(({ spec }) => spec.nodeName).sort(), nodeNames.toSorted());

    const targets = [...running.map(({ status }) => status.podIP), "neighbour"];
    const script = 'for target; do echo "$target $(timeout 5 wget -qO- "$target" | wc -c)"; done';
    const expected = targets.map((target) => `${target} ${PAGE_BYTES}\n`).join("");
    for (const { metadata, spec } of running) {
      const seen = await cluster.kubectl(
        "exec",
        metadata.name,
        "--",
        "sh",
        "-c",
        script,
        "-",
        ...targets,
      );
      assert.equal(seen, expected, `The pod on ${spec.nodeName} fetched:\n${seen}`);
    }
  });
}
