// A cluster on the lab's clouds, and what tests look at there.
import assert from "node:assert/strict";
import { jsonOf, succeeds, TestCluster } from "./cluster.mjs";
import { etcdMembers, k3sRuns, shell } from "./hosts.mjs";

export class CloudCluster extends TestCluster {
  nodes = {};

  constructor(lab, name) {
    super(lab, name, { ownBackend: true });
    Object.assign(this.env, lab.clouds.credentials);
  }

  /** Merges keys into the nodes of the stack's file. */
  changeNodes(changes) {
    for (const [name, keys] of Object.entries(changes)) {
      this.nodes[name] = { ...this.nodes[name], ...keys };
    }
    this.configure({ nodes: this.nodes });
  }

  async outputs() {
    return jsonOf(this.pulumi("stack", "output", "--json"));
  }

  /** What this stack has in the clouds, by URN. */
  async cloudResources() {
    const all = await this.lab.clouds.list();
    const own = all.filter(({ urn }) => urn?.startsWith(`urn:pulumi:${this.name}::`));
    assert.equal(new Set(own.map(({ urn }) => urn)).size, own.length, "A resource has leaked.");
    return Object.fromEntries(own.map((resource) => [resource.urn, resource]));
  }

  /** Each node's entry in the `nodes` output, with its lab host's `name` and its machine's `urn`. */
  async machines() {
    const [{ nodes }, resources] = await Promise.all([this.outputs(), this.lab.clouds.list()]);
    const locate = (node) => {
      const instance = resources.find(({ properties }) => properties.id === node.instanceId);
      const edge = this.lab.hosts.find(({ address }) => address === node.host);
      return { ...node, name: instance?.host ?? edge.name, urn: instance?.urn };
    };
    return Object.fromEntries(Object.entries(nodes).map(([name, node]) => [name, locate(node)]));
  }

  /** Asserts that exactly these nodes exist, and that all are Ready. */
  async assertReady(names) {
    assert.deepEqual(await this.readiness(), Object.fromEntries(names.map((name) => [name, true])));
  }

  async assertEtcdHas(servers) {
    const machines = await this.machines();
    for (const server of servers) {
      assert.deepEqual(await etcdMembers(this.lab, machines[server]), servers);
    }
  }

  /** Runs `change`, and asserts that it restarted k3s on no node but those in `except`. */
  async withoutRestarts(change, { except = [] } = {}) {
    const machines = Object.entries(await this.machines());
    const others = machines.filter(([name]) => !except.includes(name)).map(([, host]) => host);
    const runs = await k3sRuns(this.lab, others);
    await change();
    assert.deepEqual(await k3sRuns(this.lab, others), runs);
  }
}

/** Answers on a UDP port, since the lab's k3s runs no WireGuard that would. */
export function echoOn(lab, host, port) {
  const program = `use IO::Socket::INET;
    my $socket = IO::Socket::INET->new(LocalPort => ${port}, Proto => "udp") or die;
    $socket->send($_) while $socket->recv($_, 99);`;
  const script = `echo '${program}' >/run/echo.pl; systemd-run -q --unit udp-echo perl /run/echo.pl`;
  return shell(lab, host, script);
}

/**
 * Those of `targets`, each "PROTOCOL/ADDRESS/PORT", that answer a host, or `lab exec` if none is given.
 * A UDP port answers only with `echoOn`.
 */
export async function reachable(lab, host, targets) {
  const probe = `exec 3<>/dev/$0 && case $0 in udp/*) echo >&3 && read -r <&3 ;; esac && echo $0`;
  const script = `for target in ${targets.join(" ")}; do timeout 4 bash -c '${probe}' $target & done; wait`;
  const output = await succeeds(
    host ? lab.onHost(host.name, script) : lab.exec(["sh", "-c", script]),
  );
  return targets.filter((target) => output.split("\n").includes(target));
}

/** The PersistentVolume "data", as a cloud's CSI driver would make it. */
export function cloudVolume(driver, volumeHandle) {
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: "data" },
    spec: {
      accessModes: ["ReadWriteOnce"],
      capacity: { storage: "1Gi" },
      csi: { driver, volumeHandle },
    },
  };
}
