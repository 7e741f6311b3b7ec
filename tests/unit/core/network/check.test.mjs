import assert from "node:assert/strict";
import { apiServiceChecks, podChecks } from "../../../../dist/core/network/findings.js";
import { chooseLinks } from "../../../../dist/core/network/links.js";
import { outcomeOf, peerOf } from "../../../../dist/core/network/probes.js";

const membersOf = (sizes) =>
  sizes.flatMap((size, network) =>
    Array.from({ length: size }, (_, index) => ({ name: `${network}-${index}`, network })),
  );
const pairOf = ({ from, to }) => [parseInt(from), parseInt(to)].sort().join();

describe("the links that check tries", () => {
  it("join every two networks, and each node to its own and to another", () => {
    const members = membersOf([5, 1, 3, 2, 1]);
    const links = chooseLinks(members);
    // Ten pairs, and the three networks that have two nodes.
    assert.equal(new Set(links.map(pairOf)).size, 13);
    for (const { name } of members) {
      const own = links.filter(({ from, to }) => [from, to].includes(name));
      assert.ok(
        own.some(({ from, to }) => parseInt(from) !== parseInt(to)),
        name,
      );
    }
    assert.equal(new Set(chooseLinks(membersOf(Array(25).fill(1))).map(pairOf)).size, 300);
  });

  it("grow with the nodes", () => {
    assert.deepEqual(chooseLinks(membersOf([1])), []);
    assert.ok(chooseLinks(membersOf([600, 400, 200])).length <= 3 * 1200 + 3);
    assert.ok(chooseLinks(membersOf(Array(1200).fill(1))).length <= 12 * 1200);
  });
});

describe("check's findings", () => {
  const [answered, silent] = ["answered", "context deadline exceeded"].map(outcomeOf);
  const findings = (members, outcomes) =>
    podChecks(
      chooseLinks(members).map((link) => ({
        ...link,
        between: pairOf(link),
        peer: { tunnelPort: 51820 },
        ...outcomes(link),
      })),
    ).filter(({ state }) => state === "failed");

  it("name the one node that is cut off", () => {
    const isCut = ({ from, to }) => [from, to].includes("0-7");
    const found = findings(membersOf([20, 5]), (link) => {
      const outcome = isCut(link) ? silent : answered;
      return { small: outcome, full: outcome };
    });
    assert.deepEqual(
      found.map(({ nodes }) => nodes),
      [["0-7"], ["0-7"]],
    );
    assert.match(found[0].message, /UDP port 51820/);
  });

  it("name the two networks between which large packets are lost", () => {
    const found = findings(membersOf([3, 3, 3]), (link) => ({
      small: answered,
      full: pairOf(link) === "0,2" ? silent : answered,
    }));
    assert.deepEqual(
      found.map(({ subject }) => subject),
      ["0,2"],
    );
    assert.match(found[0].message, /full-sized packets are lost from /);
  });

  it("give each APIService of a pod's a line, with the reason why it is down", () => {
    const service = (name, spec, status, message) => ({
      metadata: { name },
      spec,
      status: { conditions: [{ type: "Available", status, message }] },
    });
    const lines = apiServiceChecks([
      service("v1.apps", {}, "True"),
      service("v1.a.example", { service: {} }, "True"),
      service("v1.b.example", { service: {} }, "False", "no endpoints"),
    ]);
    assert.deepEqual(
      lines.map(({ subject, state }) => `${subject} ${state}`),
      ["1 of the API server's own passed", "v1.a.example passed", "v1.b.example failed"],
    );
    assert.match(lines[2].message, /no endpoints/);
  });

  it("take a node for a peer only while it is Ready on one of flannel's tunnels", () => {
    const node = (backend, status = "True", podCIDR = "10.42.3.0/24") => ({
      metadata: { name: "a", annotations: { "flannel.alpha.coreos.com/backend-type": backend } },
      spec: { podCIDR },
      status: { conditions: [{ type: "Ready", status }] },
    });
    assert.equal(peerOf(node("vxlan")).address, "10.42.3.0");
    assert.equal(peerOf(node("wireguard", "True", "fd00:42:0:3::/64")).tunnelPort, 51821);
    assert.equal(peerOf(node("vxlan", "Unknown")), undefined);
    assert.equal(peerOf(node("host-gw")), undefined);
  });
});
