import assert from "node:assert/strict";
import { fromFlat, isFlat } from "../../../../dist/automation/compat/cluster-builder.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";

const translate = (flat, more) => fromFlat(flat, { env: {}, ...more });
const worker = { cloud: "edge", k3s_role: "worker", edge_device_ip: "198.51.100.2" };

/** The node as the spec's own rules read it. */
function checked(flat, more) {
  const [{ name, ...node }] = translate(flat, more).nodes;
  return checkSpec({ nodes: { [name]: node } }, "/", { partial: true }).nodes[name];
}

describe("cluster-builder's keys", () => {
  it("tells its nodes from k3span's own", () => {
    assert.deepEqual(
      [
        worker,
        { nodes: [worker] },
        { edge_device_ip: "h" },
        { role: "worker" },
        { nodes: [{ role: "ha" }] },
      ].map(isFlat),
      [true, true, true, false, false],
    );
  });

  it("reads an edge worker whose numbers and flags are strings", () => {
    const flat = {
      ...worker,
      resource_name: "Old_Barn",
      ha: "true",
      ssh_port: "2222.0",
      ssh_user: "pi",
      ssh_auth_method: "password",
      ssh_password: " 007 ",
      ssh_key: "/unused",
      node_labels: ["site=barn"],
      master_ip: "198.51.100.1",
      k3s_token: "K10a::server:t",
      security_group_id: "",
      ami: null,
    };
    const { nodes, masterIp, token } = translate(flat);
    assert.deepEqual([masterIp, token], ["198.51.100.1", "K10a::server:t"]);
    assert.deepEqual(nodes, [
      {
        name: "old-barn",
        role: "worker",
        cloud: "edge",
        host: "198.51.100.2",
        labels: { site: "barn" },
        ssh: { user: "pi", port: 2222, password: " 007 " },
      },
    ]);
  });

  for (const key of ["ssh_key", "ssh_key_path", "ssh_private_key", "ssh_private_key_path"]) {
    it(`takes ${key} as a path`, () => {
      assert.deepEqual(translate({ ...worker, [key]: "~/k.pem" }).nodes[0].ssh, {
        keyPath: "~/k.pem",
      });
    });
  }

  it("reads an AWS node, with ports in the old form and the new", () => {
    const flat = {
      cloud: "aws",
      k3s_role: "master",
      ha: "True",
      ami: "ami-0abc",
      instance_type: "t3.small",
      ssh_key_name: "team",
      tcp_ports: ["8080"],
      udp_ports: [53],
      custom_ingress_ports: [{ from: 9000, to: "9010", protocol: "TCP", source: "10.0.0.0/8" }],
      custom_egress_ports: [{ from: 0, to: 0, protocol: -1, destination: ["0.0.0.0/0"] }],
    };
    const env = { TF_VAR_aws_region: "eu-west-2" };
    assert.deepEqual(checked(flat, { env }), {
      cloud: "aws",
      role: "master",
      ha: true,
      region: "eu-west-2",
      image: "ami-0abc",
      instanceType: "t3.small",
      keyName: "team",
      ssh: {},
      firewall: {
        ingress: [
          { protocol: "tcp", ports: "8080" },
          { protocol: "udp", ports: "53" },
          { protocol: "tcp", ports: "9000-9010", sources: ["10.0.0.0/8"] },
        ],
        egress: [{ protocol: "all", destinations: ["0.0.0.0/0"] }],
      },
    });
    const { securityGroupIds, firewall } = checked(
      { ...flat, security_group_id: "sg-0abc" },
      { env },
    );
    assert.deepEqual([securityGroupIds, firewall], [["sg-0abc"], undefined]);
  });

  it("reads an OpenStack node, with a floating address only when one is asked for", () => {
    const flat = {
      cloud: "openstack",
      k3s_role: "worker",
      openstack_image_id: "img",
      openstack_flavor_id: "m1.large",
      network_id: "net",
      use_block_device: "true",
      volume_size: "40",
    };
    assert.deepEqual(checked(flat), {
      cloud: "openstack",
      role: "worker",
      image: "img",
      flavor: "m1.large",
      network: "net",
      bootFromVolume: true,
      diskSize: 40,
      floatingIp: false,
      ssh: {},
    });
    const floating = (more) =>
      ["floatingIp", "floatingIpPool"].map((key) => checked({ ...flat, ...more })[key]);
    assert.deepEqual(floating({ floating_ip_pool: "ext" }), [true, "ext"]);
    assert.deepEqual(floating({ floating_ip_pool: "ext", floating_ip: "203.0.113.9" }), [
      "203.0.113.9",
      undefined,
    ]);
    assert.equal(checked({ ...flat, use_block_device: "false" }).diskSize, undefined);
  });

  it("generates names that a retry repeats, given a host or a request id", () => {
    const names = (flat, more) => {
      const { cluster, nodes } = translate(flat, more);
      return [cluster, ...nodes.map(({ name }) => name)].join(" ");
    };
    const master = { ...worker, k3s_role: "master" };
    assert.match(names(master), /^[a-z]+_[a-z]+ edge-[a-z]+-[a-z]+$/);
    assert.equal(names(master), names(master));

    const pair = { cloud: "aws", nodes: [{ k3s_role: "master" }, { k3s_role: "worker" }] };
    assert.equal(names(pair, { requestId: "7" }), names(pair, { requestId: "7" }));
    assert.equal(new Set(names(pair, { requestId: "7" }).split(" ")).size, 3);
    assert.notEqual(names(pair, { requestId: "7" }), names(pair, { requestId: "8" }));
    assert.notEqual(names(pair), names(pair));
  });

  it("names what is wrong, and shows no token", () => {
    const refuses = (flat, message) =>
      assert.throws(() => translate(flat), { code: "invalid-input", message });
    refuses({ ...worker, k3s_role: "master", master_ip: "198.51.100.1" }, /master_ip/);
    refuses({ ...worker, edge_device_ip: "" }, /edge_device_ip/);
    refuses({ nodes: [worker, { ...worker, ssh_usr: "pi" }] }, /nodes\.1\.ssh_usr.*"ssh_user"/);
    refuses(
      { nodes: ["one", "two"].map((k3s_token) => ({ ...worker, k3s_token })) },
      /^k3s_token: the nodes of one request must agree on this\.$/,
    );
  });
});
