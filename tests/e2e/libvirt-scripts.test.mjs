// The libvirt scripts on real libvirt, after failures and beside others' things. No guest boots.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptPath } from "../../dist/core/clouds/libvirt/script.js";
import { withDefaults } from "../../dist/core/clouds/libvirt/settings.js";
import { domainXml, tagsNamespace, tagsXml } from "../../dist/core/clouds/libvirt/xml.js";
import { scriptFileInput } from "../../dist/core/host/script.js";
import { folderWith } from "../support/files.mjs";
import { fails, succeeds } from "./support/cluster.mjs";
import { sharedHypervisor } from "./support/hypervisor.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const pool = "farm-pool";
const base = "farm-image-0a.qcow2";

describeSlow("libvirt's scripts", () => {
  let lab, uri, virsh, inventory, script, ask, folder, image;

  const volumes = async () => (await inventory()).volumes;
  const machine = (network, more) => ({
    ...image,
    domain: "farm-a",
    network,
    own_network: false,
    disk_gib: 2,
    memory_mib: 512,
    vcpus: 1,
    address: "192.0.2.10",
    boot_timeout: 600,
    emulated_xml: domainXml("qemu", {
      domain: "farm-a",
      network,
      settings: withDefaults({ memory: 512, vcpus: 1 }),
    }),
    ...{ meta_data: "", user_data: "", vendor_data: "", network_config: "" },
    ...{ tags_namespace: tagsNamespace, tags_xml: tagsXml({ Role: "worker" }) },
    ...more,
  });

  before(async function () {
    // A first run installs libvirt.
    this.timeout(0);
    lab = await sharedLab();
    ({ uri, virsh, inventory, script, ask } = await sharedHypervisor());
    folder = folderWith({ "page.html": "<html>" });
    const source = join(folder, "it's $(blank).qcow2");
    await succeeds(lab.exec(["qemu-img", "create", "-f", "qcow2", source, "2G"]));
    image = { pool, images: "farm-image", base, source, sha256: "" };
    await succeeds(script("pool", "create", { pool }));
  });

  it("never take a hypervisor that does not answer for an empty one", async () => {
    const uri = `qemu:///system?socket=${join(folder, "none")}`;
    await fails(script("claim", "delete", machine("lan", { uri })), [/cannot connect to qemu:/]);
  });

  it("give each network a range that nothing else has, running or not", async () => {
    const prefixes = "10.200.0 192.168.130 192.168.131";
    await succeeds(script("network", "create", { network: "lan", prefixes }));
    await virsh("net-destroy", "lan");
    await succeeds(script("network", "create", { network: "mill", prefixes }));
    await succeeds(script("network", "create", { network: "lan", prefixes }));
    assert.match(await virsh("net-dumpxml", "lan"), /address='192\.168\.130\.1'/);
    assert.match(await virsh("net-dumpxml", "mill"), /address='192\.168\.131\.1'/);

    await fails(script("network", "create", { network: "late", prefixes }), [/Set 'subnet'/]);
    await succeeds(script("network", "delete", { network: "mill" }));
    assert.deepEqual((await inventory()).networks, ["lan"]);
  });

  it("refuse a wrong image, and keep nothing of it", async () => {
    for (const [wrong, message] of [
      [{ source: join(folder, "none") }, /is not a file/],
      [{ source: join(folder, "page.html") }, /is not a qcow2 image/],
      [{ sha256: "0".repeat(64) }, /has the SHA-256/],
      [{ pool: "none" }, /pool none is missing/],
    ]) {
      await fails(script("image", "create", { ...image, ...wrong }), [message]);
    }
    assert.deepEqual(await volumes(), []);
  });

  it("download an image, over what a killed upload left", async () => {
    await virsh("vol-create-as", pool, base, "1M");
    const serve = `http.createServer((_, reply) => reply.end(fs.readFileSync(process.argv[1])))
      .listen(0, "127.0.0.1", function () { console.log(this.address().port); })`;
    const server = lab.spawn(["node", "-e", serve, image.source]);
    try {
      const source = `http://127.0.0.1:${parseInt(await once(server.stdout, "data"))}/a.img?b=[c]`;
      const sha256 = createHash("sha256").update(readFileSync(image.source)).digest("hex");
      await succeeds(script("image", "create", { ...image, source, sha256 }));
    } finally {
      server.kill();
    }
    assert.match(await virsh("vol-info", base, pool), /Capacity: +2\.00 GiB/);
  });

  it("leave nothing of a machine that cannot be made", async () => {
    const before = await inventory();
    await fails(script("machine", "create", machine("none")), [/network none is missing/]);
    await fails(script("machine", "create", machine("lan", { disk_gib: 1 })), [/Raise 'diskSize'/]);
    const broken = machine("lan", { emulated_xml: "<domain/>" });
    await fails(script("machine", "create", broken), [/virsh define failed/]);
    assert.deepEqual(await inventory(), before);
  });

  it("finish a machine after a kill, and leave the user's network as it was", async () => {
    const network = await virsh("net-dumpxml", "lan", "--inactive");
    const waiting = machine("lan", { address: "" });
    assert.equal((await script("machine", "create", waiting, { timeoutMs: 20_000 })).code, 137);
    const id = await virsh("domuuid", "farm-a");

    assert.ok((await succeeds(script("machine", "create", machine("lan")))).includes(`id=${id}`));
    assert.equal(await virsh("net-dumpxml", "lan", "--inactive"), network);
  });

  it("refuse to shrink a disk, without stopping the machine", async () => {
    await fails(script("settings", "apply", machine("lan", { disk_gib: 1 })), [/to 2 or more/]);
    assert.equal(await virsh("domstate", "farm-a"), "running");
  });

  /** Asks about three nodes, of which only `alive` can be started. */
  function onNodes(call, alive) {
    const claim = (node, more) => ({
      urn: `urn:pulumi:farm::k3span::k3span:index:Cluster$k3span:index:Machine$command:local:Command::k3s-${node}/claim`,
      inputs: {
        // As in a state of an earlier release, the stored script cannot answer.
        stdin: scriptFileInput(scriptPath("claim"), {
          subject: `node ${node}`,
          uri,
          ...machine("lan", more),
        }).replace(/.*$/, "exit 1"),
      },
    });
    const resources = [
      claim("alive", alive),
      claim("deleted", { domain: "farm-b" }),
      claim("cut-off", { uri: `qemu:///system?socket=${join(folder, "none")}` }),
    ];
    return ask(call, { resources }, ["alive", "deleted", "cut-off"]);
  }

  it("tell a deleted domain from one that exists, and from a hypervisor that is down", async () => {
    assert.equal(await onNodes("deletedDomains"), "unknown cut-off\nfound deleted\n");
    assert.equal(await onNodes("stoppedDomains"), "unknown cut-off\nfound\n");
  });

  for (const [state, command] of [
    ["shut off", "destroy"],
    ["paused", "suspend"],
  ]) {
    it(`find a machine that is ${state} and start it, though two others cannot be`, async () => {
      await virsh(command, "farm-a");
      assert.equal(await onNodes("stoppedDomains"), "unknown cut-off\nfound alive\n");
      assert.equal(await onNodes("deletedDomains"), "unknown cut-off\nfound deleted\n");

      const failure = await onNodes("startDomains");
      assert.match(failure, /^K3spanError /);
      assert.match(failure, /node deleted could not be started: .*farm-b is gone/);
      assert.match(failure, /node cut-off could not be started: [^]*cannot connect/);
      assert.doesNotMatch(failure, /alive/);
      assert.equal(await virsh("domstate", "farm-a"), "running");
    });
  }

  it("start the cluster's own network for a machine, and never the user's", async () => {
    await virsh("destroy", "farm-a");
    await virsh("net-destroy", "lan");
    assert.match(await onNodes("startDomains"), /node alive could not be [^]*'lan' is not active/);
    assert.doesNotMatch(await onNodes("startDomains", { own_network: true }), /alive/);
    assert.equal(await virsh("domstate", "farm-a"), "running");
  });

  it("leave a running machine as it is", async () => {
    const id = await virsh("domid", "farm-a");
    assert.doesNotMatch(await onNodes("startDomains"), /alive/);
    assert.equal(await virsh("domid", "farm-a"), id);
  });

  it("keep a base while a disk needs it, and take it back when it is wanted again", async () => {
    await succeeds(script("image", "delete", image));
    assert.ok((await volumes()).includes(base));
    await succeeds(script("image", "create", { ...image, source: join(folder, "none") }));
    await succeeds(script("image", "delete", image));

    await virsh("vol-create-as", pool, "theirs", "1M");
    await succeeds(script("claim", "delete", machine("lan")));
    await succeeds(script("claim", "delete", machine("lan")));
    assert.deepEqual(await volumes(), ["theirs"]);
  });

  it("delete a pool only when it is empty", async () => {
    await fails(script("pool", "delete", { pool }), [/not the cluster's.*theirs/]);
    await virsh("vol-delete", "theirs", pool);
    await succeeds(script("pool", "delete", { pool }));
    await succeeds(script("network", "delete", { network: "lan" }));
    assert.deepEqual(await inventory(), { domains: [], networks: [], pools: [], volumes: [] });
  });
});
