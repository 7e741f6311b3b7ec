import assert from "node:assert/strict";
import { parse } from "yaml";
import { libvirt } from "../../../../dist/core/clouds/libvirt.js";
import { subnetPrefixes } from "../../../../dist/core/clouds/libvirt/addresses.js";
import { imageUser, knownImages } from "../../../../dist/core/clouds/libvirt/images.js";
import { seedFiles } from "../../../../dist/core/clouds/libvirt/seed.js";
import { withDefaults } from "../../../../dist/core/clouds/libvirt/settings.js";
import { domainXml, tagsXml } from "../../../../dist/core/clouds/libvirt/xml.js";
import { cloudWarnings } from "../../../../dist/core/spec/cloud-rules.js";

const remote = "qemu+ssh://ops@tower.example/system";
const fixed = { bridge: "br0", address: "192.0.2.10/24", gateway: "192.0.2.1" };

const use = (nodes, loadBalancer = false) => ({
  nodes: Object.entries(nodes).map(([name, { role = "worker", tags = {}, ...settings }]) => ({
    name,
    role,
    tags,
    settings,
  })),
  loadBalancer,
  narrowAdminCidrs: false,
});

describe("libvirt's keys", () => {
  it("parse to themselves", () => {
    const settings = { ...fixed, uri: `${remote}?keyfile=/k`, image: "~/a b.img", memory: 1024 };
    assert.deepEqual(libvirt.schema.parse(settings), settings);
  });

  for (const [key, value] of [
    ["uri", "qemu:///session"],
    ["uri", "xen:///system"],
    ["image", "images/relative.qcow2"],
    ["image", 'https://example.com/a"b'],
    ["memory", 4],
    ["pool", "--all"],
    ["network", "a/b"],
    ["subnet", "192.168.0.0/16"],
    ["address", "192.0.2.10"],
  ]) {
    it(`refuse ${key}: ${value}`, () => {
      assert.deepEqual(libvirt.schema.safeParse({ [key]: value }).error?.issues[0].path, [key]);
    });
  }

  it("refuse a password without repeating it", () => {
    const { error } = libvirt.schema.safeParse({
      uri: "qemu+ssh://ops:hunter2@tower/system",
      image: "https://ops:hunter2@example.com/a.img",
    });
    assert.equal(error.issues.length, 2);
    assert.doesNotMatch(error.message, /hunter2/);
  });
});

describe("libvirt's rules", () => {
  const paths = (...args) => libvirt.problems(use(...args)).map(({ path }) => path);

  it("accept the defaults, and a remote hypervisor with a bridge", () => {
    assert.deepEqual(paths({ a: {}, b: { uri: remote, ...fixed } }), []);
  });

  for (const [what, key, settings] of [
    ["a network beside a bridge", "bridge", { network: "lan", bridge: "br0" }],
    ["a range for the user's network", "subnet", { network: "lan", subnet: "192.0.2.0/24" }],
    ["NAT on another machine", "uri", { uri: remote }],
    ["a fixed address on k3span's network", "address", { ...fixed, bridge: undefined }],
    ["an address without a gateway", "gateway", { ...fixed, gateway: undefined }],
    ["a gateway in another range", "gateway", { ...fixed, gateway: "192.0.3.1" }],
    ["a volume without its pool", "baseVolume", { baseVolume: "golden" }],
    ["a tag that XML cannot carry", "tags", { tags: { note: "a\u0001" } }],
  ]) {
    it(`refuse ${what}`, () => assert.deepEqual(paths({ a: settings }), [`nodes.a.${key}`]));
  }

  it("refuse one address for two machines, and a load balancer", () => {
    assert.deepEqual(paths({ a: fixed, b: fixed }, true), ["apiLoadBalancer", "nodes.b.address"]);
  });

  it("warn of the missing firewall, and of servers that are hard to reach or may move", () => {
    const [firewall, nat, lease, ...rest] = libvirt.warnings(
      use({
        inner: { role: "master" },
        leased: { role: "ha", bridge: "br0" },
        pinned: { role: "ha", ...fixed },
        worker: { bridge: "br0" },
      }),
    );
    assert.match(firewall, /no firewall/);
    assert.match(nat, /reach inner\./);
    assert.match(lease, /gives leased an address/);
    assert.deepEqual(rest, []);
  });

  it("give no advice on firewall rules when no machine has any", () => {
    const nodes = { main: { role: "master", cloud: "libvirt", ...fixed } };
    assert.equal(cloudWarnings({ nodes }).length, 1);
    const mixed = { ...nodes, far: { role: "worker", cloud: "aws" } };
    assert.match(cloudWarnings({ nodes: mixed })[0], /Set adminCidrs/);
  });

  it("tell hypervisors apart by host and port, and not by login", () => {
    const site = (uri) => libvirt.site({ uri });
    assert.equal(site(remote), site("qemu+ssh://root@tower.example/system?keyfile=/k"));
    const others = [undefined, remote, "qemu+ssh://tower.example:2222/system"];
    assert.equal(new Set(others.map(site)).size, 3);
  });

  it("join hypervisors by a bridge, and never by NAT", () => {
    const onBoth = (keys) => [keys, { ...keys, uri: remote }].map((it) => libvirt.network(it));
    assert.equal(...onBoth({ bridge: "br0" }));
    assert.notEqual(...onBoth({ network: "default" }));
  });

  it("neither restart nor replace for an image, cloud-init or a default written out", () => {
    const shape = (settings) => [libvirt.size(settings), libvirt.placement(settings)];
    assert.deepEqual(shape({ image: "debian-13", cloudInit: "#!/bin/sh", vcpus: 2 }), shape({}));
    assert.notDeepEqual(libvirt.size({ vcpus: 3 }), libvirt.size({}));
    assert.notDeepEqual(libvirt.placement({ pool: "fast" }), libvirt.placement({}));
  });
});

describe("what libvirt is given", () => {
  const seed = (settings, hostname = "a") =>
    seedFiles({ domain: "farm-a", hostname, publicKey: "ssh-ed25519 AAAA", settings });

  it("has the login of every known image, from the file's name alone", () => {
    for (const [name, url] of knownImages) {
      assert.equal(imageUser(name), name.split("-")[0]);
      assert.equal(imageUser(url), name.split("-")[0]);
    }
    assert.equal(imageUser("/home/ubuntu/Rocky-9-GenericCloud.qcow2"), "rocky");
    assert.equal(imageUser("/home/ubuntu/golden.qcow2"), undefined);
  });

  it("escapes tags", () => {
    assert.equal(
      tagsXml({ "a&b": '"/><x>\n' }),
      '<tags><tag key="a&#38;b" value="&#34;/&#62;&#60;x&#62;&#10;"/></tags>',
    );
  });

  it("keeps the user's cloud-init whole, and a host name as text", () => {
    const cloudInit = "#cloud-config\nruncmd: [echo $(id)]\n";
    const { userData, metaData } = seed({ cloudInit }, "no");
    assert.equal(userData, cloudInit);
    assert.equal(parse(metaData, { version: "1.1" })["local-hostname"], "no");
  });

  it("gives a fixed address to the card that the domain has", () => {
    const [card] = parse(seed(fixed).networkConfig).config;
    const xml = domainXml("kvm", { domain: "farm-a", settings: withDefaults(fixed) });
    assert.ok(xml.includes(`<source bridge="br0"/><mac address="${card.mac_address}"/>`), xml);
    assert.deepEqual(card.subnets, [
      {
        type: "static",
        address: fixed.address,
        gateway: fixed.gateway,
        dns_nameservers: [fixed.gateway],
      },
    ]);
    assert.equal(seed({}).networkConfig, undefined);
  });

  it("tries several ranges for a network, or only the one asked for", () => {
    assert.equal(new Set(subnetPrefixes("farm")).size, 20);
    assert.notEqual(subnetPrefixes("farm")[0], subnetPrefixes("mill")[0]);
    assert.deepEqual(subnetPrefixes("farm", "10.9.0.0/24"), ["10.9.0"]);
  });
});
