// The life of a worker on real libvirt and QEMU. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean } from "./support/hosts.mjs";
import { sharedHypervisor } from "./support/hypervisor.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const awkwardText = `<a b="c">&amp; 'd' $(echo e) \`echo f\` \\n\né`;

describeSlow("a worker on libvirt", function () {
  this.timeout("30m");
  let lab, hypervisor, virsh, inventory, cluster, master, image, cloudInit, first;

  // An emulated machine on busy cores takes longer than commands are usually given.
  const up = () =>
    cluster.run(["pulumi", "up", "--yes", "--skip-preview", "--stack", cluster.name], {
      timeoutMs: 1_500_000,
    });

  function configure(worker) {
    const ssh = { user: lab.user, keyPath: lab.keyPath };
    const { uri } = hypervisor;
    cluster.configure({
      timeouts: { install: 1200, start: 900, ready: 900 },
      clouds: {
        libvirt: { uri, image, memory: 1024, vcpus: 1, diskSize: 5, bootTimeout: 1200, cloudInit },
      },
      nodes: {
        main: { role: "master", host: master.address, ssh },
        ...(worker && { guest: { role: "worker", cloud: "libvirt", ...worker } }),
      },
    });
  }

  async function readyGuest() {
    await eventually(async () => {
      assert.deepEqual(await cluster.readiness(), { main: true, guest: true });
    }, 300);
    const { metadata, status } = await cluster.get("node", "guest");
    const [domain] = (await inventory()).domains;
    return {
      domain,
      uuid: await virsh("domuuid", domain),
      uid: metadata.uid,
      address: status.addresses.find(({ type }) => type === "InternalIP").address,
      boot: status.nodeInfo.bootID,
      capacity: status.capacity,
    };
  }

  async function fileInGuest(domain, path) {
    const ask = async (execute, args) =>
      JSON.parse(
        await virsh("qemu-agent-command", domain, JSON.stringify({ execute, arguments: args })),
      ).return;
    const handle = await ask("guest-file-open", { path });
    return Buffer.from((await ask("guest-file-read", { handle }))["buf-b64"], "base64").toString();
  }

  before(async function () {
    // A first run builds the guest's image.
    this.timeout(0);
    lab = await sharedLab();
    [master] = lab.hosts;
    hypervisor = await sharedHypervisor();
    ({ virsh, inventory } = hypervisor);
    image = await hypervisor.guestImage();
    cloudInit = `#cloud-config\n${stringify({
      write_files: [
        { path: "/etc/ssl/certs/ca-certificates.crt", content: hypervisor.caCert },
        { path: "/etc/note", content: awkwardText },
      ],
    })}`;
    cluster = new TestCluster(lab, "virt", { ownBackend: true });
    await cluster.initProject();
  });

  it("boots, and joins a master on another host", async () => {
    configure({ tags: { note: awkwardText } });
    await succeeds(up());
    await cluster.fetchKubeconfig();
    first = await readyGuest();

    assert.match(first.address, /^192\.168\./);
    assert.ok(parseInt(first.capacity["ephemeral-storage"]) > 4 * 1024 ** 2, "the disk has grown");
    assert.equal(await fileInGuest(first.domain, "/etc/hostname"), "guest\n");
    assert.equal(await fileInGuest(first.domain, "/etc/note"), awkwardText);
    const tags = await virsh("metadata", first.domain, "urn:k3span:tags");
    assert.match(tags, /key="Role" value="worker"/);
    assert.ok(
      tags.includes("&lt;a b=&quot;c&quot;&gt;&amp;amp; 'd' $(echo e) `echo f` \\n&#10;"),
      tags,
    );
  });

  it("changes nothing on a second up", async () => {
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("keeps running through a newer image, cloud-init and tags", async () => {
    const newer = join(folderWith(), "debian-newer.qcow2");
    symlinkSync(image, newer);
    configure({ image: newer, cloudInit: "#!/bin/sh\n", tags: { note: "newer" } });
    await succeeds(up());

    assert.deepEqual(await readyGuest(), first);
    assert.match(await virsh("metadata", first.domain, "urn:k3span:tags"), /value="newer"/);
    const { volumes } = await inventory();
    assert.equal(volumes.filter((name) => /-image-.*\.qcow2$/.test(name)).length, 2);
  });

  it("restarts in place, at its address, for a new size", async () => {
    configure({ memory: 1280, vcpus: 2, diskSize: 7 });
    const isCordoned = async () => (await cluster.get("node", "guest")).spec.unschedulable ?? false;
    const run = await virsh("domid", first.domain);
    const [, runWhenCordoned] = await Promise.all([
      succeeds(up()),
      eventually(async () => assert.ok(await isCordoned()), 300).then(() =>
        virsh("domid", first.domain),
      ),
    ]);
    assert.equal(runWhenCordoned, run, "it is drained before it stops");
    assert.equal(await isCordoned(), false);

    const now = await eventually(async () => {
      const guest = await readyGuest();
      assert.equal(guest.capacity.cpu, "2");
      return guest;
    }, 300);
    assert.ok(parseInt(now.capacity.memory) > 1024 ** 2, "the memory has grown");
    assert.ok(parseInt(now.capacity["ephemeral-storage"]) > 6 * 1024 ** 2, "the disk has grown");
    assert.deepEqual([now.uuid, now.uid, now.address], [first.uuid, first.uid, first.address]);
    const { networks } = await inventory();
    assert.ok((await virsh("net-dumpxml", networks[0])).includes(`ip='${now.address}'`));
  });

  it("is replaced by one on a bridge, over SSH and in the user's pool", async () => {
    await virsh("pool-define-as", "theirs", "dir", "--target", "/var/lib/libvirt/images/theirs");
    await virsh("pool-start", "theirs", "--build");
    await virsh("vol-create-as", "theirs", "their-disk", "1M");
    configure({
      uri: hypervisor.sshUri,
      pool: "theirs",
      ...hypervisor.hostsLan,
      address: "10.200.0.251/24",
    });
    await succeeds(up());

    const now = await readyGuest();
    assert.equal(now.address, "10.200.0.251");
    assert.notEqual(now.uuid, first.uuid);
    const { domains, networks, pools } = await inventory();
    assert.deepEqual([domains, networks, pools], [[now.domain], [], ["theirs"]]);
  });

  it("gives its address through the guest agent, where libvirt sees no lease", async () => {
    const [domain] = (await inventory()).domains;
    const data = { domain, pool: "theirs", network: "", own_network: false };
    const found = hypervisor.script("machine", "create", {
      ...data,
      address: "",
      boot_timeout: 60,
    });
    assert.match(await succeeds(found), /address=10\.200\.0\.251$/m);
  });

  it("leaves nothing of a machine that never comes up", async () => {
    const blank = join(folderWith(), "blank.qcow2");
    await succeeds(lab.exec(["qemu-img", "create", "-f", "qcow2", blank, "1M"]));
    const { domains } = await inventory();
    await fails(
      cluster.addNode({
        name: "dud",
        role: "worker",
        cloud: "libvirt",
        image: blank,
        bootTimeout: 3,
      }),
      [/node dud: neither a DHCP lease nor the guest agent gave its address within 3 s/],
      { seconds: 180 },
    );

    const after = await inventory();
    assert.deepEqual(after.domains, domains);
    assert.deepEqual(
      after.volumes.filter((name) => name.includes("dud")),
      [],
    );
  });

  it("is found shut off and started, from the stack's state", async () => {
    const [domain] = (await inventory()).domains;
    const exported = await succeeds(cluster.pulumi("stack", "export", "--show-secrets"));
    const { deployment } = JSON.parse(exported);
    const ask = (name) => hypervisor.ask(name, deployment, ["main", "guest"]);
    await virsh("destroy", domain);
    assert.equal(await ask("stoppedDomains"), "found guest\n");

    assert.equal(await ask("startDomains"), "found\n");
    assert.equal(await virsh("domstate", domain), "running");
    assert.equal(await ask("stoppedDomains"), "found\n");
  });

  it("leaves only what the user had when it is destroyed", async () => {
    await succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview"));
    assert.deepEqual(await inventory(), {
      domains: [],
      networks: [],
      pools: ["theirs"],
      volumes: ["their-disk"],
    });
    await assertClean(lab, master);
    await virsh("pool-destroy", "theirs");
    await virsh("pool-undefine", "theirs");
  });
});
