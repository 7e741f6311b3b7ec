// A local-path volume with something in it, on a chosen node.
import { succeeds } from "./cluster.mjs";

/** Resolves, once the data is written, to the claim's id. The pod that wrote it has no controller. */
export async function keepDataOn(cluster, node, name) {
  const items = [
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
    },
    {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name },
      spec: {
        nodeSelector: { "kubernetes.io/hostname": node },
        terminationGracePeriodSeconds: 0,
        containers: [
          {
            name,
            image: "busybox:1.37",
            command: ["sh", "-c", "echo precious >/data/rows; exec sleep 9999"],
            volumeMounts: [{ name, mountPath: "/data" }],
          },
        ],
        volumes: [{ name, persistentVolumeClaim: { claimName: name } }],
      },
    },
  ];
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  const create = ["kubectl", "--kubeconfig", cluster.kubeconfig, "create", "-f", "-"];
  await succeeds(cluster.run(create, { input }));
  await cluster.kubectl("wait", "--for=condition=Ready", "--timeout=120s", `pod/${name}`);
  return `PersistentVolumeClaim/${name}`;
}

export const dataIn = (cluster, name) => cluster.kubectl("exec", name, "--", "cat", "/data/rows");
