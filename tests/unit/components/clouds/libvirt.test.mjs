import assert from "node:assert/strict";
import { parse } from "yaml";
import { checkout } from "../../../support/files.mjs";
import { clusterGraph, scriptData } from "../../support/graph.mjs";

const virsh = "command:local:Command";
const master = { role: "master", cloud: "libvirt" };
const worker = { role: "worker", cloud: "libvirt" };

async function libvirtGraph(nodes, defaults = {}, clusterId = "1d") {
  const outputs = ({ type, name }) => {
    if (type === "random:index/randomId:RandomId") return { hex: clusterId };
    if (type !== virsh) return {};
    return { stdout: `k3span-result id=uuid-${name}\nk3span-result address=192.168.130.7` };
  };
  const graph = await clusterGraph({ clouds: { libvirt: defaults }, nodes }, { outputs });
  const [site] = graph.ofType("k3span:libvirt:Site");
  const commands = graph
    .ofType(virsh)
    .map((it) => ({ ...it, data: scriptData(it.inputs.stdin) }))
    .sort((a, b) => a.name.localeCompare(b.name));
  return {
    ...graph,
    commands,
    shared: commands.filter(({ parent }) => parent === site.name),
    part: (node, part) => commands.find(({ name }) => name === `k3s-${node}/${part}`),
  };
}

describe("machines on libvirt", () => {
  it("need only a role, and share a pool, an image and a network", async () => {
    const graph = await libvirtGraph({ main: master, work: { ...worker, count: 2 } });
    const [image, network, pool, ...others] = graph.shared;
    assert.deepEqual(others, []);
    assert.match(image.data.source, /^https:.*ubuntu-24\.04.*\.img$/);
    assert.ok(image.dependsOn.includes(pool.name));

    for (const node of ["main", "work-0", "work-1"]) {
      const { data, dependsOn, parent } = graph.part(node, "domain");
      assert.equal(parent, `k3s-${node}`);
      assert.deepEqual(
        [data.uri, data.pool, data.base, data.network],
        ["qemu:///system", pool.data.pool, image.data.base, network.data.network],
      );
      const claim = graph.part(node, "claim");
      assert.ok(dependsOn.includes(claim.name));
      for (const { name } of graph.shared) assert.ok(claim.dependsOn.includes(name), name);
      assert.equal(parse(data.meta_data)["local-hostname"], node);
      assert.match(parse(data.meta_data)["public-keys"][0], /^ssh-ed25519 /);
    }
    const { host, user } = graph.command("k3s-main/service").inputs.connection;
    assert.deepEqual([host, user], ["192.168.130.7", "ubuntu"]);
    assert.equal(graph.outputs.nodes.main.instanceId, "uuid-k3s-main/domain");
  });

  it("make nothing shared when the pool, the image and the network are the user's", async () => {
    const theirs = { pool: "fast", baseVolume: "debian golden", network: "lan" };
    const graph = await libvirtGraph({ main: master }, theirs);
    assert.deepEqual(graph.shared, []);
    const { pool, base, network, own_network } = graph.part("main", "domain").data;
    assert.deepEqual([pool, base, network], Object.values(theirs));
    assert.equal(own_network, "false");
  });

  it("share the same resources whichever of them come first", async () => {
    const alone = await libvirtGraph({ main: { role: "master", host: "192.0.2.1" }, a: worker });
    const after = await libvirtGraph({ main: { ...master, memory: 4096 }, a: worker });
    const inputs = ({ shared }) => shared.map(({ name, inputs }) => [name, inputs]);
    assert.equal(alone.shared.length, 3);
    assert.deepEqual(inputs(alone), inputs(after));
  });

  it("take other names in another cluster", async () => {
    const one = (await libvirtGraph({ main: master }, {}, "1d")).part("main", "domain").data;
    const other = (await libvirtGraph({ main: master }, {}, "2e")).part("main", "domain").data;
    for (const key of ["domain", "pool", "base", "network"]) assert.notEqual(one[key], other[key]);
  });

  it("are replaced when they move, and for nothing else", async () => {
    const graph = await libvirtGraph({ main: master });
    const [claim, domain] = [graph.part("main", "claim"), graph.part("main", "domain")];
    const triggers = async (keys) =>
      (await libvirtGraph({ main: master }, keys)).part("main", "claim").inputs.triggers;
    const newer = { image: "debian-13", cloudInit: "#!/bin/sh", memory: 4096 };
    assert.deepEqual(await triggers(newer), claim.inputs.triggers);
    assert.notDeepEqual(await triggers({ bridge: "br0" }), claim.inputs.triggers);
    assert.ok(claim.deleteBeforeReplace);
    assert.deepEqual(domain.inputs.triggers, [`${claim.name}-id`]);
    assert.ok(domain.ignoreChanges.includes("stdin"));
  });

  it("get their size and tags from a resource that deletes nothing", async () => {
    const graph = await libvirtGraph({ main: { ...master, vcpus: 4, tags: { team: "$(id)" } } });
    const { data, inputs } = graph.part("main", "settings");
    assert.equal(data.vcpus, "4");
    assert.equal(inputs.delete, undefined);
    for (const tag of [
      '"Name"',
      '"ClusterName"',
      '"Role" value="master"',
      '"team" value="$(id)"',
    ]) {
      assert.ok(data.tags_xml.includes(`key=${tag}`), tag);
    }
  });

  it("keep users' text to secret stdin, and store no path of the installation", async () => {
    const cloudInit = "#!/bin/sh\necho 'hunter2' \"$HOME\" `id`\n";
    const graph = await libvirtGraph({ main: master }, { cloudInit });
    assert.equal(graph.part("main", "domain").data.user_data, cloudInit);
    for (const { inputs, secretInputs } of graph.commands) {
      assert.ok(secretInputs.includes("stdin"));
      assert.doesNotMatch(JSON.stringify({ ...inputs, stdin: "" }), /hunter2/);
      assert.ok(!JSON.stringify(inputs).includes(checkout));
      assert.doesNotMatch(inputs.stdin, /PRIVATE KEY/);
    }
  });
});
