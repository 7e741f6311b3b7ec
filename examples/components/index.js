// A Pulumi program of your own, with a cluster in it.
const k8s = require("@pulumi/kubernetes");
const pulumi = require("@pulumi/pulumi");
const { Cluster } = require("k3span");

const config = new pulumi.Config();

// In the place of a machine that this program makes, such as an aws.ec2.Instance.
const vm = { publicIp: pulumi.output(config.require("worker")) };

const cluster = new Cluster("shop", {
  // Set either: `pulumi config set --secret key < KEY_FILE`, or `keyPath`.
  ssh: {
    user: config.require("user"),
    key: config.getSecret("key"),
    keyPath: config.get("keyPath"),
  },
  nodes: {
    main: { role: "master", host: config.require("master") },
    barn: { role: "worker", machine: { connection: { host: vm.publicIp } } },
  },
});

new k8s.core.v1.ConfigMap(
  "greeting",
  { metadata: { name: "greeting" }, data: { cluster: cluster.clusterId } },
  { provider: cluster.provider },
);

exports.kubeconfig = cluster.kubeconfig;
// For `k3span status --dir .` and the like.
exports.k3span = cluster.record;
