// Clusters on the lab's stand-in clouds. Within a `describe`, each test starts where the last ended.
import assert from "node:assert/strict";
import { CloudCluster, echoOn, reachable } from "./support/clouds.mjs";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { assertClean, k3sConfig, shell } from "./support/hosts.mjs";
import { assertNeighboursMeet, startNeighbours } from "./support/neighbours.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const SERVERS = ["main", "peer-0", "peer-1"];
/** That of IPv6, which shares its firewall rules with IPv4's. WireGuard itself answers no probe. */
const SPARE_WIREGUARD_PORT = 51821;

const tcp = (addresses, ...ports) =>
  addresses.flatMap((address) => ports.map((port) => `tcp/${address}/${port}`));
const publicAddresses = (machines) => machines.map(({ publicAddress }) => publicAddress);
const pick = (object, keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

/** Admits the tests' own address, the clouds' ranges and `others`. */
const narrowRanges = ({ clouds }, others = []) => ({
  adminCidrs: [`${clouds.adminAddress}/32`],
  nodeCidrs: [
    ...Object.values(clouds.publicRanges),
    ...others.map(({ address }) => `${address}/32`),
  ],
});

describe("a cluster across AWS, OpenStack, Hetzner and an edge host", () => {
  const everyNode = [...SERVERS, "batch-0", "metal", "barn"];
  const clouds = {
    aws: { region: "eu-west-2", instanceType: "t3.medium", image: "debian-12" },
    openstack: { flavor: "m1.large", image: "Ubuntu of the tenant", network: "tenant" },
    hetzner: { location: "nbg1", serverType: "cx23" },
  };
  const debian = { ownerId: "136693071363", architecture: "x86_64", user: "admin" };
  const tenantImage = { name: clouds.openstack.image, user: "ubuntu" };
  let lab, cluster, barn, stranger, existing;

  /** Makes what the user had before k3span, and remembers it. */
  async function addExisting(type, inputs) {
    const properties = await lab.clouds.create(type, inputs);
    existing = (await lab.clouds.list()).filter(({ urn }) => !urn);
    return properties;
  }

  before(async () => {
    lab = await sharedLab();
    [barn, stranger] = lab.hosts;
    const networking = (kind, inputs) =>
      lab.clouds.create(
        `openstack:networking/${kind}:${kind[0].toUpperCase()}${kind.slice(1)}`,
        inputs,
      );
    const network = await networking("network", { name: "tenant" });
    const subnet = await networking("subnet", { networkId: network.id, cidr: "192.168.7.0/24" });
    const pool = (await lab.clouds.list()).find(({ properties }) => properties.external);
    const router = await networking("router", { externalNetworkId: pool.properties.id });
    await networking("routerInterface", { routerId: router.id, subnetId: subnet.id });
    await lab.clouds.create("openstack:lab:Image", tenantImage);
    await lab.clouds.create("aws:lab:Ami", { ...debian, name: "debian-12-amd64-20260101-1" });
    existing = await lab.clouds.list();

    cluster = new CloudCluster(lab, "mixed");
    await cluster.initProject();
    cluster.configure({ clouds, apiLoadBalancer: true, ...narrowRanges(lab, [barn]) });
    cluster.changeNodes({
      main: { role: "master", cloud: "aws" },
      peer: { role: "ha", cloud: "aws", count: 2 },
      batch: {
        role: "worker",
        cloud: "openstack",
        count: 1,
        cloudInit: "#!/bin/sh\nsleep 5; touch /booted",
      },
      metal: { role: "worker", cloud: "hetzner" },
      barn: { role: "worker", host: barn.address, ssh: { user: lab.user, keyPath: lab.keyPath } },
    });
  });

  it("makes nothing in a preview", async () => {
    assert.match(await succeeds(cluster.pulumi("preview")), /aws:ec2:Instance/);
    assert.deepEqual(await lab.clouds.list(), existing);
  });

  it("brings up three servers behind the load balancer, and a worker on each other site", async () => {
    await succeeds(cluster.up());
    const { server } = (await cluster.fetchKubeconfig()).clusters[0].cluster;
    assert.match(server, /^https:\/\/[\w-]+\.elb\.eu-west-2\.amazonaws\.com:6443$/);
    await cluster.assertReady(everyNode);
    await cluster.assertEtcdHas(SERVERS);

    const machines = await cluster.machines();
    for (const name of ["batch-0", "metal"]) {
      const config = await k3sConfig(lab, machines[name]);
      assert.equal(config.server, server);
      assert.equal(config["node-ip"], machines[name].privateAddress);
      assert.notEqual(config["node-external-ip"], config["node-ip"]);
    }
    const afterCloudInit = "find /etc/systemd/system/k3s-agent.service -newer /booted";
    assert.notEqual(await shell(lab, machines["batch-0"], afterCloudInit), "");
  });

  it("lets every node reach each advertised API address and its peers' WireGuard port", async () => {
    const machines = await cluster.machines();
    const { endpoints } = await cluster.get("endpointslice", "kubernetes");
    const advertised = endpoints.flatMap(({ addresses }) => addresses).sort();
    assert.deepEqual(advertised, publicAddresses(SERVERS.map((name) => machines[name])).sort());

    const { items } = await cluster.get("nodes");
    const tunnelEnds = items.map(
      ({ metadata }) => metadata.annotations["flannel.alpha.coreos.com/public-ip"],
    );
    const hosts = Object.values(machines);
    assert.deepEqual(tunnelEnds.toSorted(), publicAddresses(hosts).sort());
    await Promise.all(hosts.map((host) => echoOn(lab, host, SPARE_WIREGUARD_PORT)));

    const targets = [
      ...tcp(advertised, 6443),
      ...tunnelEnds.map((address) => `udp/${address}/${SPARE_WIREGUARD_PORT}`),
    ];
    for (const host of hosts) {
      await eventually(
        async () => assert.deepEqual(await reachable(lab, host, targets), targets),
        10,
      );
    }
  });

  it("lets a pod on each node fetch from every other, and find a Service by name", async () => {
    await startNeighbours(cluster);
    await assertNeighboursMeet(cluster, everyNode);
  });

  it("keeps etcd and the kubelet from outsiders, and everything from strangers", async () => {
    const { barn: edge, ...machines } = await cluster.machines();
    const onClouds = publicAddresses(Object.values(machines));
    const servers = SERVERS.map((name) => machines[name]);
    const etcd = tcp(publicAddresses(servers), 2379, 2380);
    const balancer = new URL((await cluster.outputs()).apiEndpoint).hostname;
    const forAdmins = [...tcp(onClouds, 22), ...tcp([balancer, ...publicAddresses(servers)], 6443)];
    const all = [
      ...forAdmins,
      ...etcd,
      ...tcp(onClouds, 10250),
      ...onClouds.map((address) => `udp/${address}/${SPARE_WIREGUARD_PORT}`),
    ];
    const inside = tcp(
      servers.map(({ privateAddress }) => privateAddress),
      2379,
      2380,
      10250,
    );

    const seen = await Promise.all([
      reachable(lab, undefined, all),
      reachable(lab, stranger, all),
      reachable(lab, edge, [...etcd, ...inside]),
      reachable(lab, machines.metal, [...etcd, ...inside]),
      reachable(lab, machines.main, [...etcd, ...inside]),
    ]);
    assert.deepEqual(seen, [forAdmins, [], [], [], inside]);
  });

  it("changes nothing in a second up, with a refresh, newer images or another cloud-init", async () => {
    await succeeds(cluster.up("--expect-no-changes"));

    await addExisting("aws:lab:Ami", { ...debian, name: "debian-12-amd64-20260601-1" });
    await addExisting("openstack:lab:Image", tenantImage);
    const cloudInit = "#cloud-config\nruncmd: [touch /second-edition]\n";
    cluster.changeNodes({
      main: { cloudInit },
      peer: { cloudInit },
      batch: { cloudInit },
      metal: { cloudInit, image: "debian-13" },
    });
    await succeeds(cluster.up("--refresh", "--expect-no-changes"));
  });

  it("keeps every machine when the key changes", async () => {
    const before = await cluster.machines();
    cluster.configure({ ssh: { keyPath: lab.keyPath } });
    await cluster.withoutRestarts(() => succeeds(cluster.up()));
    assert.deepEqual(await cluster.machines(), before);
  });

  it("grows and shrinks a group, touching no other member and no firewall", async () => {
    const atFirst = await cluster.cloudResources();
    await cluster.withoutRestarts(async () => {
      cluster.changeNodes({ batch: { count: 3 } });
      await succeeds(cluster.up());
      await cluster.assertReady([...everyNode, "batch-1", "batch-2"]);
      const grown = await cluster.cloudResources();
      assert.deepEqual(pick(grown, Object.keys(atFirst)), atFirst);
      for (const urn of Object.keys(grown).filter((urn) => !atFirst[urn]))
        assert.match(urn, /batch-[12]\//);

      cluster.changeNodes({ batch: { without: ["batch-1"] } });
      await cluster.withoutRestarts(() => succeeds(cluster.up()), { except: ["batch-1"] });
      await cluster.assertReady([...everyNode, "batch-2"]);
      const kept = Object.keys(grown).filter((urn) => !urn.includes("batch-1/"));
      assert.deepEqual(await cluster.cloudResources(), pick(grown, kept));

      cluster.changeNodes({ batch: { count: 1 } });
      await succeeds(cluster.up());
    });
    await cluster.assertReady(everyNode);
    assert.deepEqual(await cluster.cloudResources(), atFirst);
  });

  it("adds and removes a cloud's worker by command, and up agrees", async () => {
    const atFirst = await cluster.cloudResources();
    await cluster.withoutRestarts(async () => {
      const input = JSON.stringify({ name: "extra", role: "worker", cloud: "aws" });
      await succeeds(cluster.launch("addNode", ["-"], { input }));
      await cluster.assertReady([...everyNode, "extra"]);
      await succeeds(cluster.up("--expect-no-changes"));

      await succeeds(cluster.k3span("remove-node", "extra", "--yes"));
      await succeeds(cluster.up("--expect-no-changes"));
    });
    await cluster.assertReady(everyNode);
    assert.deepEqual(await cluster.cloudResources(), atFirst);
  });

  for (const [role, name] of Object.entries({
    worker: "metal",
    "ha server": "peer-0",
    master: "main",
  })) {
    it(`takes a replaced ${role} back under its name`, async () => {
      const old = (await cluster.machines())[name];
      const { uid } = (await cluster.get("namespace", "kube-system")).metadata;
      await cluster.withoutRestarts(() => succeeds(cluster.up("--replace", old.urn)), {
        except: [name],
      });

      const successor = (await cluster.machines())[name];
      assert.notEqual(successor.instanceId, old.instanceId);
      await shell(lab, successor, "test -e /second-edition");
      await cluster.assertReady(everyNode);
      const { status } = await cluster.get("node", name);
      assert.equal(
        status.nodeInfo.machineID,
        (await shell(lab, successor, "cat /etc/machine-id")).trim(),
      );
      await cluster.assertEtcdHas(SERVERS);
      assert.equal((await cluster.get("namespace", "kube-system")).metadata.uid, uid);
    });
  }

  it("has nothing left to do after those replacements", async () => {
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("joins the replacements' pods to the others", () => assertNeighboursMeet(cluster, everyNode));

  it("refuses at preview to resize two servers at once", async () => {
    cluster.changeNodes({ peer: { instanceType: "t3.large" } });
    await fails(cluster.pulumi("preview"), [/would stop the servers peer-0, peer-1 at once/], {
      seconds: 300,
    });
  });

  it("destroys all that it made, and nothing that was there before", async () => {
    await succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview"));
    assert.deepEqual(await lab.clouds.list(), existing);
    await shell(lab, barn, "systemctl stop udp-echo");
    await assertClean(lab, barn);
  });
});

describe("a server behind AWS's address translation, with the default firewall", () => {
  let cluster;

  before(async () => {
    cluster = new CloudCluster(await sharedLab(), "defaults");
    await cluster.initProject();
    cluster.changeNodes({
      main: { role: "master", cloud: "aws", region: "eu-west-1", instanceType: "t3.medium" },
    });
  });

  after(() => succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview")));

  it("can delete a Namespace, which any unavailable APIService prevents", async () => {
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();
    await cluster.awaitApiServices();
    await cluster.kubectl("create", "namespace", "brief");
    await cluster.kubectl("delete", "namespace", "brief", "--timeout=60s");
  });
});

const SITES = {
  openstack: { flavor: "m1.medium", diskSize: 40 },
  hetzner: { location: "fsn1", serverType: "cx23" },
};

for (const [cloud, settings] of Object.entries(SITES)) {
  describeSlow(`servers behind ${cloud}'s load balancer, with a worker in a new VPC`, () => {
    const everyNode = [...SERVERS, "far"];
    let lab, cluster;

    before(async () => {
      lab = await sharedLab();
      cluster = new CloudCluster(lab, cloud);
      await cluster.initProject();
      cluster.configure({
        clouds: { [cloud]: settings },
        apiLoadBalancer: true,
        ...narrowRanges(lab),
      });
      cluster.changeNodes({
        main: { role: "master", cloud },
        peer: { role: "ha", cloud, count: 2 },
        far: {
          role: "worker",
          cloud: "aws",
          region: "us-east-2",
          vpc: "new",
          instanceType: "t3.small",
        },
      });
    });

    it("comes up Ready, and a second up changes nothing", async () => {
      await succeeds(cluster.pulumi("up", "--yes"));
      const { server } = (await cluster.fetchKubeconfig()).clusters[0].cluster;
      const machines = await cluster.machines();
      assert.ok(!publicAddresses(Object.values(machines)).includes(new URL(server).hostname));
      assert.equal((await k3sConfig(lab, machines.far)).server, server);
      await cluster.assertReady(everyNode);
      await cluster.assertEtcdHas(SERVERS);
      await succeeds(cluster.up("--refresh", "--expect-no-changes"));
    });

    it("resizes a server at its address, and follows a resized worker to its new one", async () => {
      const before = await cluster.machines();
      const larger = settings.flavor ? { flavor: "m1.large" } : { serverType: "cx33" };
      cluster.changeNodes({ main: larger, far: { instanceType: "t3.large" } });
      await cluster.withoutRestarts(() => succeeds(cluster.pulumi("up", "--yes")), {
        except: ["main", "far"],
      });

      const { main, far } = await cluster.machines();
      assert.deepEqual(main, before.main);
      assert.equal(far.instanceId, before.far.instanceId);
      assert.notEqual(far.publicAddress, before.far.publicAddress);
      await eventually(async () => {
        await cluster.assertReady(everyNode);
        const { addresses } = (await cluster.get("node", "far")).status;
        assert.equal(
          addresses.find(({ type }) => type === "ExternalIP").address,
          far.publicAddress,
        );
      });
    });

    it("takes the master back after k3span replace", async () => {
      const { instanceId } = (await cluster.machines()).main;
      await succeeds(cluster.k3span("replace", "main", "--yes"));
      assert.notEqual((await cluster.machines()).main.instanceId, instanceId);
      await cluster.assertReady(everyNode);
      await cluster.assertEtcdHas(SERVERS);
      await succeeds(cluster.up("--expect-no-changes"));
    });

    it("makes a worker again that was deleted behind its back", async () => {
      await lab.clouds.remove((await cluster.machines()).far.instanceId);
      await succeeds(cluster.k3span("repair"));
      await shell(lab, (await cluster.machines()).far, "systemctl is-active k3s-agent");
      await cluster.assertReady(everyNode);
    });

    it("leaves no resource after destroy", async () => {
      await succeeds(cluster.pulumi("destroy", "--yes"));
      assert.deepEqual(await cluster.cloudResources(), {});
    });
  });
}
