import assert from "node:assert/strict";
import { judge } from "../../../../dist/automation/status/judge.js";
import { maintenanceKey } from "../../../../dist/core/lifecycle/roster-entry.js";

const release = "v1.34.3+k3s1";
const [older, newer] = ["v1.33.7+k3s3", "v1.35.0+k3s1"];
const inDays = (days) => new Date(Date.now() + days * 86_400_000);
const wanted = { labels: { site: "barn" }, taints: ["edge:NoSchedule"] };

function verdict(
  host,
  {
    conditions = [{ type: "Ready", status: "True" }],
    spec,
    annotations,
    kubelet = release,
    ...more
  } = {},
) {
  const live = {
    metadata: { name: "barn", labels: { site: "barn", other: "kept" }, annotations },
    spec: { taints: [{ key: "edge", effect: "NoSchedule" }], ...spec },
    status: { conditions, nodeInfo: { kubeletVersion: kubelet } },
  };
  const well = { service: "active", version: release, certificatesExpire: inDays(300) };
  const { state, findings } = judge({
    name: "barn",
    wanted,
    release,
    host: { ...well, ...host },
    kubeNodes: [live],
    ...more,
  });
  return [state, ...findings.map(({ code }) => code)].join(" ");
}

describe("a node's status", () => {
  const notReady = { conditions: [{ type: "Ready", status: "Unknown" }] };
  const noVote = {
    conditions: [
      { type: "Ready", status: "True" },
      { type: "EtcdIsVoter", status: "False" },
    ],
  };
  const drained = { spec: { unschedulable: true }, annotations: { [maintenanceKey]: "true" } };
  for (const [when, expected, host, more] of [
    ["all is well", "ready", {}],
    ["k3s is stopped", "stopped stopped not-ready", { service: "inactive" }, notReady],
    ["its host does not answer", "unknown unreachable not-ready", { unreachable: "no" }, notReady],
    ["no server answers", "unknown", {}, { kubeNodes: undefined }],
    ["its machine is gone", "vanished vanished not-ready", { vanished: true }, notReady],
    ["its machine is off", "off off not-ready", { off: true }, notReady],
    ["it is off for maintenance", "maintenance", { off: true }, { ...notReady, ...drained }],
    ["it is gone in maintenance", "maintenance vanished", { vanished: true }, drained],
    ["kubectl has ended its maintenance", "ready", {}, { annotations: drained.annotations }],
    ["its host needs a reboot", "ready", { needsReboot: true }],
    ["its host was wiped", "vanished vanished", { service: undefined }],
    ["its Node was deleted", "not-ready not-ready", {}, { kubeNodes: [] }],
    ["another release is installed", "ready version", { version: "v1.33.7+k3s3" }],
    ["its kubelet runs another", "ready version", {}, { kubelet: older }],
    [
      "an upgrade has reached it",
      "ready",
      { version: newer },
      { kubelet: newer, upgradingTo: newer },
    ],
    ["an upgrade has only installed", "ready", { version: newer }, { upgradingTo: newer }],
    ["an upgrade has not reached it", "ready", {}, { upgradingTo: newer }],
    ["it has neither release", "ready version", { version: older }, { upgradingTo: newer }],
    ["it was passed over", "ready behind", { version: older }, { kubelet: older, behind: older }],
    ["it is still away", "unknown unreachable behind", { unreachable: "no" }, { behind: older }],
    ["a certificate ends soon", "ready certificates", { certificatesExpire: inDays(30) }],
    ["etcd fails", "ready etcd", { etcdHealthy: false }],
    ["it has no vote", "ready etcd", {}, noVote],
    [
      "it is cordoned and untainted",
      "ready cordoned marks",
      {},
      { spec: { unschedulable: true, taints: [] } },
    ],
  ])
    it(`is "${expected}" when ${when}`, () => assert.equal(verdict(host, more), expected));
});
