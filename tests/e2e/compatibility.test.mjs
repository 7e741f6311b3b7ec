// A cluster that an earlier k3span made. docs/lab.md says when to save a new one.
import assert from "node:assert/strict";
import { restoreCluster } from "../compat/cluster.mjs";
import { jsonSurface } from "../compat/json-shapes.mjs";
import { lostFrom, readSaved } from "../compat/saved.mjs";
import { succeeds } from "./support/cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

describe("the saved cluster", () => {
  let lab, cluster, preview;
  const changes = () =>
    preview.steps
      .filter(({ op }) => !["same", "read"].includes(op))
      .map(({ op, urn }) => `${op} ${urn}`);

  before(async () => {
    lab = await sharedLab();
    cluster = await restoreCluster(lab);
    preview = JSON.parse(await succeeds(cluster.pulumi("preview", "--json", "--show-sames")));
  });

  after(() => lab.resetHost(lab.hosts[0].name));

  it("keeps every resource", () => {
    const saved = readSaved("state.json").deployment.resources.map(({ urn }) => urn);
    const seen = new Set(preview.steps.map(({ urn }) => urn));
    // A preview does not list default providers.
    assert.deepEqual(
      saved.filter((urn) => !seen.has(urn) && !/::pulumi:providers:\w+::default/.test(urn)),
      [],
    );
    assert.deepEqual(
      changes().filter((change) => !change.startsWith("update ")),
      [],
    );
  });

  it("previews with no change", () => assert.deepEqual(changes(), []));

  it("gives every saved field with --json", async () =>
    assert.deepEqual(lostFrom("json.tsv", await jsonSurface(cluster)), []));
});
