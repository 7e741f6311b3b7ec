// A Pulumi program of your own, with a cluster in it.
const pulumi = require("@pulumi/pulumi");
const { Cluster } = require("k3span");

const config = new pulumi.Config();

const cluster = new Cluster("shop", {
  ssh: { user: config.require("user"), keyPath: config.require("keyPath") },
  nodes: {
    main: { role: "master", host: config.require("master") },
    barn: { role: "worker", host: config.require("worker") },
  },
});

exports.kubeconfig = cluster.kubeconfig;
