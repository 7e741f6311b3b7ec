// docs/tutorial.md word for word, with the last commit as the repository. Each test is one step.
import assert from "node:assert/strict";
import { join } from "node:path";
import { list } from "tar";
import { blocksOf, blocksUnder } from "../docs/pages.mjs";
import { assertClean } from "./support/hosts.mjs";
import { addManualsUser, Reader } from "./support/reader.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const page = "docs/tutorial.md";

describeSlow("the tutorial", () => {
  let lab, reader, main, barn;

  const kubelets = async () => {
    const { items } = JSON.parse(await reader.type("kubectl get nodes -o json"));
    return items.map(
      ({ metadata, status }) => `${metadata.name} ${status.nodeInfo.kubeletVersion.slice(0, 5)}`,
    );
  };
  const outcomes = {
    "1. Install k3span": async (printed) => {
      assert.doesNotMatch(printed, /warning/);
      assert.equal(await reader.type("which k3span"), `${reader.dir}/node_modules/.bin/k3span\n`);
    },
    "2. Build the cluster": async () => assert.deepEqual(await kubelets(), ["main v1.33"]),
    "3. Deploy an app": (printed) => assert.match(printed, /^Hello from the farm$/m),
    "4. Add a node": async () => assert.deepEqual(await kubelets(), ["barn v1.33", "main v1.33"]),
    "5. Upgrade k3s": async () => {
      await reader.type("k3span up; kubectl rollout status -n hello deploy/hello --timeout 2m");
      assert.deepEqual(await kubelets(), ["barn v1.34", "main v1.34"]);
    },
    "6. Back up": async () => {
      const members = [];
      const file = join(reader.home, "farm.tar.gz");
      await list({ file, onReadEntry: ({ path }) => members.push(path) });
      assert.match(members.join(), /token/);
      assert.match(members.join(), /state\.db/);
    },
    "7. Destroy": () => Promise.all([main, barn].map((host) => assertClean(lab, host))),
  };

  before(async () => {
    lab = await sharedLab();
    [main, barn] = lab.hosts;
    reader = new Reader(lab, { "198.51.100.10": main.address, "198.51.100.20": barn.address });
    await addManualsUser(lab, main, barn);
  });

  after(() => Promise.all([main, barn].map(({ name }) => lab.resetHost(name))));

  it("has no example outside these steps", () => {
    const headings = new Set(blocksOf(page).map(({ heading }) => heading));
    assert.deepEqual([...headings], Object.keys(outcomes));
  });

  for (const [step, assertOutcome] of Object.entries(outcomes))
    it(step, async () => assertOutcome(await reader.follow(blocksUnder(page, step))));
});
