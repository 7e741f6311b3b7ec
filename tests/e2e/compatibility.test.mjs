// The state that the first release saved. released.test.mjs shows that updating it restarts no node.
import assert from "node:assert/strict";
import { restoreCluster } from "../compat/cluster.mjs";
import { jsonSurface } from "../compat/json-shapes.mjs";
import { lostFrom, readSaved } from "../compat/saved.mjs";
import { jsonOf } from "./support/cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const markers = [
  "k3span:index:Cluster$command:local:Command::k3s-destroy-guard",
  "k3span:index:Cluster$k3span:index:Workloads$random:index/randomId:RandomId::k3s-recreations",
  "random:index/randomId:RandomId::journal-file",
  "random:index/randomId:RandomId::journal-operations",
]
  .map((resource) => `create urn:pulumi:saved::k3span::${resource}`)
  .sort();

describe("the saved cluster", () => {
  let lab, cluster, preview;
  const changes = () =>
    preview.steps
      .filter(({ op }) => !["same", "read"].includes(op))
      .map(({ op, urn }) => `${op} ${urn}`);

  before(async () => {
    lab = await sharedLab();
    cluster = await restoreCluster(lab);
    preview = await jsonOf(cluster.pulumi("preview", "--json", "--show-sames"));
  });

  after(() => lab.resetHost(lab.hosts[0].name));

  it("keeps every resource, and gains only the journal, the marker of recreations and the guard of a destroy", () => {
    const saved = readSaved("state.json").deployment.resources.map(({ urn }) => urn);
    const seen = new Set(preview.steps.map(({ urn }) => urn));
    // A preview does not list default providers.
    assert.deepEqual(
      saved.filter((urn) => !seen.has(urn) && !/::pulumi:providers:\w+::default/.test(urn)),
      [],
    );
    assert.deepEqual(
      changes()
        .filter((change) => !change.startsWith("update "))
        .sort(),
      markers,
    );
  });

  it("updates nothing but Commands", () =>
    assert.deepEqual(
      changes()
        .filter((change) => !change.includes("$command:remote:Command::"))
        .sort(),
      markers,
    ));

  it("gives every saved field with --json", async () =>
    assert.deepEqual(lostFrom("json.tsv", await jsonSurface(cluster)), []));
});
