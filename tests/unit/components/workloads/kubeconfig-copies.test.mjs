import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { deleteKubeconfigCopies } from "../../../../dist/components/workloads/kubeconfig-copies.js";
import { folderWith } from "../../../support/files.mjs";
import { kubeconfig } from "../../support/graph.mjs";

describe("the provider's copies of a kubeconfig", () => {
  it("are deleted, but not the user's own, nor another cluster's", () => {
    const folder = folderWith({
      kubeconfig1234567890: kubeconfig,
      kubeconfig987654321: kubeconfig.replace("Y2E=", btoa("another")),
      kubeconfig: kubeconfig,
      kubeconfig2: kubeconfig,
    });
    deleteKubeconfigCopies(kubeconfig, folder);
    assert.deepEqual(readdirSync(folder).sort(), [
      "kubeconfig",
      "kubeconfig2",
      "kubeconfig987654321",
    ]);
  });
});
