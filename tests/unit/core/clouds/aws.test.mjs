import assert from "node:assert/strict";
import { devNull } from "node:os";
import { architectureOf } from "../../../../dist/core/clouds/aws-images.js";
import { aws } from "../../../../dist/core/clouds/aws.js";
import { rulesOf } from "../../support/clouds.mjs";

const { check, problems, warnings } = rulesOf("aws", {
  region: "eu-west-2",
  instanceType: "t3.medium",
});

describe("AWS's rules", () => {
  it("need a region and an instance type", () => {
    assert.deepEqual(Object.keys(rulesOf("aws", {}).problems()), [
      "nodes.main.region",
      "nodes.main.instanceType",
    ]);
  });

  for (const [key, main, message] of [
    ["region", { region: "eu-west-2a" }, /not a region/],
    ["instanceType", { instanceType: "medium" }, /not a type/],
    ["image", { image: "ubuntu" }, /"ubuntu" is not an AMI id.* ubuntu-24.04/],
    ["image", { image: "debian-12", region: "us-gov-west-1" }, /give an AMI id/],
    ["image", { region: "cn-north-1" }, /give an AMI id/],
    ["zone", { zone: "us-east-1a" }, /not in eu-west-2/],
    ["spot", { spot: true }, /workers only/],
    ["subnetIds", { vpc: "new", subnetIds: ["subnet-1"] }, /existing VPC/],
    ["securityGroupIds", { vpc: "new", securityGroupIds: ["sg-1"] }, /existing VPC/],
    ["publicIp", { vpc: "new", publicIp: false }, /NAT gateway/],
    ["cloudInit", { cloudInit: `#!${"ü".repeat(8192)}` }, /16386 bytes/],
    ["tags", { tags: { "aws:team": "x" } }, /"aws:team"/],
    ["tags", { tags: { ...Array(50).fill("x") } }, /takes 50 tags/],
  ]) {
    it(`refuse ${JSON.stringify(main).slice(0, 60)}`, () => {
      assert.match(problems({ nodes: { main } })[`nodes.main.${key}`], message);
    });
  }

  it("want one profile in a VPC, and one kind of subnet behind a load balancer", () => {
    assert.match(problems({ nodes: { batch: { profile: "b" } } })["nodes.batch.profile"], /main/);
    const nodes = { peer: { role: "ha", count: 2, publicIp: false } };
    check({ nodes });
    assert.match(problems({ nodes, apiLoadBalancer: true })["nodes.peer-0.publicIp"], /balancer/);
  });

  it("keep servers to one VPC", () => {
    assert.match(problems({ nodes: { peer: { role: "ha", vpc: "new" } } })["nodes.peer"], /etcd/);
  });

  it("warn of the quota of Elastic IPs", () => {
    const servers = (count) => warnings({ nodes: { peer: { role: "ha", count } } });
    assert.doesNotMatch(servers(4), /Elastic/);
    assert.match(servers(6), /7 servers take an Elastic IP each in eu-west-2/);
  });

  it("give each VPC a Site, whatever its name holds", () => {
    const sites = [undefined, "new", "a b", "a::b"].map((vpc) =>
      aws.site({ region: "eu-west-2", vpc }),
    );
    assert.equal(new Set(sites).size, 4);
    assert.match(sites.join(""), /^[a-z0-9-]+$/);
    assert.equal(aws.site({ region: "eu-west-2", vpc: "default" }), sites[0]);
  });

  it("tell Graviton from GPU families", () => {
    const arm = ["a1.large", "t4g.nano", "c7gn.large", "g5g.xlarge", "im4gn.large"];
    const intel = ["t3.medium", "g4dn.xlarge", "g5.xlarge", "m7i-flex.large", "u-6tb1.metal"];
    assert.deepEqual(
      [...arm, ...intel].filter((type) => architectureOf(type) === "arm64"),
      arm,
    );
  });

  it("miss credentials only when no source of them is there", () => {
    const bare = { HOME: devNull, AWS_EC2_METADATA_DISABLED: "true" };
    const missing = (env, settings = {}) => aws.missingCredentials(settings, { ...bare, ...env });
    const keys = { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "b" };
    assert.match(missing({ AWS_ACCESS_KEY_ID: "a" }), /AWS_SECRET_ACCESS_KEY/);
    assert.match(missing(keys, { profile: "gov" }), /the profile "gov"/);
    for (const env of [
      keys,
      { AWS_CONFIG_FILE: devNull },
      { AWS_WEB_IDENTITY_TOKEN_FILE: "token" },
      { AWS_EC2_METADATA_DISABLED: "false" },
    ]) {
      assert.equal(missing(env), undefined);
    }
  });
});
