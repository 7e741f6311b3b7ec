// A cluster made of the parts, with no memory. PARTS holds its settings, and where k3span is.
const { k3span, login, hosts, version, config, allowDataLoss, metricsServer } = JSON.parse(
  process.env.PARTS,
);
const { ClusterIdentity, MasterNode, Roster, WorkerNode } = require(k3span);

const machine = (host) => ({ connection: { ...login, host } });
const { main, ...others } = hosts;

const identity = new ClusterIdentity("parts", { reach: "private", version, config });
const master = new MasterNode("main", { identity, machine: machine(main), metricsServer });
const workers = Object.entries(others).map(
  ([name, host]) => new WorkerNode(name, { master, machine: machine(host) }),
);
const wanted = Object.fromEntries(Object.keys(hosts).map((name) => [name, {}]));
new Roster("parts", { master, wanted, after: workers, allowDataLoss });

exports.kubeconfig = master.kubeconfig;
